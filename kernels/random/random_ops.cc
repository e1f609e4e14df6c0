// Random numbers. Words become numbers in the way they do in TensorFlow, so a seed gives the same
// draws as there.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/random/numbers.h"
#include "kernels/random/source.h"
#include "kernels/state/resource.h"
#include "kernels/state/variable.h"

namespace runnel::internal {
namespace {

// ---- Distributions

struct Uniform {
  template <class T>
  static void Fill(Philox words, std::span<T> out) {
    for (T& number : out) number = Unit<T>(words);
  }
};

struct Normal {
  template <class T>
  static void Fill(Philox words, std::span<T> out) {
    for (size_t i = 0; i < out.size(); i += 2) {
      const auto pair = NormalPair<T>(words);
      out[i] = T(pair[0]);
      if (i + 1 < out.size()) out[i + 1] = T(pair[1]);
    }
  }
};

// Within two standard deviations. Each group of numbers starts at a fixed place in the stream.
struct TruncatedNormal {
  template <class T>
  static void Fill(Philox start, std::span<T> out) {
    constexpr size_t kGroup = std::is_same_v<T, double> ? 2 : 4;
    for (size_t i = 0; i < out.size(); start.Skip(kGroup * kBlocksPerDraw / 4)) {
      Philox words = start;
      for (const size_t end = std::min(i + kGroup, out.size()); i < end;) {
        for (const auto number : NormalPair<T>(words)) {
          if (i < end && std::abs(number) < 2) out[i++] = T(number);
        }
      }
    }
  }
};

// ---- Ops

using Filler = std::function<absl::Status(const Call&, Philox, int64_t count)>;

// An op whose input 0 is the shape that `fill` fills.
absl::StatusOr<Kernel> Sample(OpBuilder& op, Seeding seeding, Filler fill) {
  constexpr double kNanosecondsPerDraw = 8;
  RETURN_IF_ERROR(op.ExpectRank(0, "shape", 1));
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(0));
  ASSIGN_OR_RETURN(const Source source, SourceOf(op, seeding, 1));
  op.Output(0, shape);
  op.Cost(kNanosecondsPerDraw * static_cast<double>(shape.size()));
  return [source, fill = std::move(fill), count = shape.size()](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Philox words, source(call, count * kBlocksPerDraw));
    return fill(call, words, count);
  };
}

template <class Distribution>
absl::StatusOr<Filler> FloatFiller(DType dtype) {
  return Dispatch(kFloats + kHalves, dtype, []<class T>() -> absl::StatusOr<Filler> {
    return [](const Call& call, Philox words, int64_t count) {
      Distribution::Fill(words, std::span(call.out<T>(0), count));
      return absl::OkStatus();
    };
  });
}

template <class Distribution, Seeding kSeeding>
absl::StatusOr<Kernel> Floats(OpBuilder& op) {
  ASSIGN_OR_RETURN(Filler fill, FloatFiller<Distribution>(op.output_dtype(0)));
  return Sample(op, kSeeding, std::move(fill));
}

// Between the last two inputs, or over all of the type if `bounded` is false.
absl::StatusOr<Kernel> SampleIntegers(OpBuilder& op, Seeding seeding, bool bounded) {
  const int lower = op.input_count() - 2;
  if (bounded) RETURN_IF_ERROR(op.ExpectRank(lower, "minval", 0));
  if (bounded) RETURN_IF_ERROR(op.ExpectRank(lower + 1, "maxval", 0));
  return Dispatch(kIndices + Types<uint32_t, uint64_t>(), op.output_dtype(0), [&]<class T>() {
    return Sample(op, seeding, [=](const Call& call, Philox words, int64_t count) {
      using Bits = std::make_unsigned_t<T>;
      const T low = bounded ? *call.in<T>(lower) : 0;
      const T high = bounded ? *call.in<T>(lower + 1) : 1;
      if (count > 0 && low >= high) return Invalid("minval ", low, " is not below maxval ", high);
      for (T& number : std::span(call.out<T>(0), count)) {
        const Bits bits = sizeof(T) == 4 ? words.Next() : words.Next64();
        number = static_cast<T>(bounded ? Bits(low) + bits % (Bits(high) - Bits(low)) : bits);
      }
      return absl::OkStatus();
    });
  });
}

template <Seeding kSeeding, bool kBounded = true>
absl::StatusOr<Kernel> Integers(OpBuilder& op) {
  return SampleIntegers(op, kSeeding, kBounded);
}

// Draws from one row of logits. `sums` has room for a number per class.
template <class T, class Out>
void DrawClasses(std::span<const T> logits, double* sums, Philox& words, std::span<Out> out) {
  double largest = std::numeric_limits<double>::lowest();
  for (const double logit : logits)
    largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
  double total = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    sums[i] = total += std::isfinite(logits[i]) ? std::exp(logits[i] - largest) : 0;
  }
  for (Out& drawn : out) {
    drawn = std::upper_bound(sums, sums + logits.size(), Unit<double>(words) * total) - sums;
  }
}

absl::StatusOr<Kernel> SampleClasses(OpBuilder& op, Seeding seeding) {
  RETURN_IF_ERROR(op.ExpectRank(0, "logits", 2));
  const int64_t rows = op.shape(0)[0];
  const int64_t classes = op.shape(0)[1];
  if (classes == 0) return Invalid("logits have no classes");
  ASSIGN_OR_RETURN(const int64_t samples, op.IntOf(1));
  ASSIGN_OR_RETURN(const Source source, SourceOf(op, seeding, 2));
  op.Output(0, {rows, samples});
  op.Scratch(rows > 0 ? classes * static_cast<int64_t>(sizeof(double)) : 0);
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() {
    return Dispatch(kIndices, op.output_dtype(0), [&]<class Out>() -> absl::StatusOr<Kernel> {
      return [=](const Call& call) -> absl::Status {
        // Two words for each sample, and whole blocks for each row.
        const uint64_t draws = 2 * rows * RoundUp(samples, 4);
        ASSIGN_OR_RETURN(Philox words, source(call, draws * kBlocksPerDraw));
        for (int64_t row = 0; row < rows; ++row) {
          DrawClasses(std::span(call.in<T>(0) + row * classes, classes), call.scratch<double>(),
                      words, std::span(call.out<Out>(0) + row * samples, samples));
        }
        return absl::OkStatus();
      };
    });
  });
}

template <Seeding kSeeding>
absl::StatusOr<Kernel> Multinomial(OpBuilder& op) {
  return SampleClasses(op, kSeeding);
}

template <Seeding kSeeding>
absl::StatusOr<Kernel> Shuffle(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const Source source, SourceOf(op, kSeeding, 1));
  const int64_t rows = shape.size() > 1 ? shape[0] : 1;
  op.Output(0, shape);
  op.Scratch(rows * static_cast<int64_t>(sizeof(int64_t)));
  return [source, rows, dtype = op.dtype(0),
          width = shape.size() / rows](const Call& call) -> absl::Status {
    // A word for each row but the last, which has no choice.
    ASSIGN_OR_RETURN(Philox words, source(call, CeilDiv(rows - 1, 4)));
    int64_t* order = call.scratch<int64_t>();
    std::iota(order, order + rows, 0);
    const size_t bytes = width * SizeOf(dtype);
    for (int64_t i = 0; i < rows; ++i) {
      std::swap(order[i], order[i + words.Next() % (rows - i)]);
      CopyElements(dtype, call.in(0) + order[i] * bytes, call.out(0) + i * bytes, width);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> GetAlgorithm(OpBuilder& op) {
  op.Known(0, Value::Scalar(kPhiloxAlgorithm));
  return Kernel();
}

absl::StatusOr<Kernel> GetKeyCounter(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSeed(op, 0));
  op.Output(0, {1});
  op.Output(1, {2});
  if (op.output_count() > 2) op.Known(2, Value::Scalar(kPhiloxAlgorithm));
  return [](const Call& call) {
    call.out<uint64_t>(1)[0] = 0;
    std::tie(*call.out<uint64_t>(0), call.out<uint64_t>(1)[1]) = KeyAndCounter(call.indices(0));
  };
}

// The state of a tf.random.Generator is a variable with a counter's two halves and a key.
absl::StatusOr<Kernel> ReadAndSkip(OpBuilder& op) {
  constexpr int64_t kStateSize = 3;
  RETURN_IF_ERROR(op.ExpectRank(1, "alg", 0));
  RETURN_IF_ERROR(op.ExpectRank(2, "delta", 0));
  op.Output(0, {kStateSize});
  return WithResource<Variable>(op, [](const Call& call, Variable& variable) -> absl::Status {
    RETURN_IF_ERROR(CheckAlgorithm(*call.in<int32_t>(1)));
    return variable.Update(Variable::Extent::kWhole, call.allocator(), [&](const Value& value) {
      if (value.dtype() != DType::kInt64 || value.size() < kStateSize) {
        return Invalid("the generator's state must be int64[3] but is ", value.dtype(),
                       value.shape());
      }
      uint64_t* state = value.data<uint64_t>();
      std::copy_n(state, kStateSize, call.out<uint64_t>(0));
      if (__builtin_add_overflow(state[0], *call.in<uint64_t>(2) * kBlocksPerDraw, state))
        ++state[1];
      return absl::OkStatus();
    });
  });
}

constexpr std::string_view kStatefulFloats =
    "shape: index -> output: dtype; dtype: float, seed: i = 0, seed2: i = 0";
constexpr std::string_view kSeedFloats =
    "shape: index, seed: index -> output: dtype; dtype: float = float32";
constexpr std::string_view kKeyFloats =
    "shape: index, key: uint64, counter: uint64, alg: int32 -> output: dtype; dtype: float = "
    "float32";

using enum Seeding;

constexpr OpDef kOps[] = {
    {"RandomUniform", kStatefulFloats, Floats<Uniform, kStateful>, kReadsState},
    {"RandomStandardNormal", kStatefulFloats, Floats<Normal, kStateful>, kReadsState},
    {"TruncatedNormal", kStatefulFloats, Floats<TruncatedNormal, kStateful>, kReadsState},
    {"RandomUniformInt",
     "shape: index, minval: Tout, maxval: Tout -> output: Tout; seed: i = 0, seed2: i = 0",
     Integers<kStateful>, kReadsState},
    {"RandomShuffle", "value: T -> output: T; seed: i = 0, seed2: i = 0", Shuffle<kStateful>,
     kReadsState},
    {"Multinomial",
     "logits: float, num_samples: int32 -> output: output_dtype; "
     "output_dtype: index = int64, seed: i = 0, seed2: i = 0",
     Multinomial<kStateful>, kReadsState | kWidenHalves},
    {"StatelessRandomUniform", kSeedFloats, Floats<Uniform, kSeed>},
    {"StatelessRandomNormal", kSeedFloats, Floats<Normal, kSeed>},
    {"StatelessTruncatedNormal", kSeedFloats, Floats<TruncatedNormal, kSeed>},
    {"StatelessRandomUniformInt",
     "shape: index, seed: index, minval: dtype, maxval: dtype -> output: dtype", Integers<kSeed>},
    {"StatelessRandomUniformFullInt",
     "shape: index, seed: index -> output: dtype; dtype: int = uint64", Integers<kSeed, false>},
    {"StatelessMultinomial",
     "logits: float, num_samples: int32, seed: index -> output: output_dtype; "
     "output_dtype: index = int64",
     Multinomial<kSeed>, kWidenHalves},
    {"StatelessRandomUniformV2", kKeyFloats, Floats<Uniform, kKey>},
    {"StatelessRandomNormalV2", kKeyFloats, Floats<Normal, kKey>},
    {"StatelessTruncatedNormalV2", kKeyFloats, Floats<TruncatedNormal, kKey>},
    {"StatelessRandomUniformIntV2",
     "shape: index, key: uint64, counter: uint64, alg: int32, minval: dtype, maxval: dtype -> "
     "output: dtype",
     Integers<kKey>},
    {"StatelessRandomUniformFullIntV2",
     "shape: index, key: uint64, counter: uint64, alg: int32 -> output: dtype; dtype: int = uint64",
     Integers<kKey, false>},
    {"StatelessShuffle", "value: T, key: uint64, counter: uint64, alg: int32 -> output: T",
     Shuffle<kKey>},
    {"StatelessRandomGetAlg", "-> alg: int32", GetAlgorithm},
    {"StatelessRandomGetKeyCounter", "seed: index -> key: uint64, counter: uint64", GetKeyCounter},
    {"StatelessRandomGetKeyCounterAlg", "seed: index -> key: uint64, counter: uint64, alg: int32",
     GetKeyCounter},
    {"RngReadAndSkip", "resource: resource, alg: int32, delta: uint64 -> value: int64", ReadAndSkip,
     kHasEffect},
};

}  // namespace

OpTable RandomOps() { return kOps; }

}  // namespace runnel::internal

// Gamma and Poisson numbers, by rejection. Each draw has its own stretch of the stream, and takes
// words from it in TensorFlow's order, so a seed gives the same numbers as there.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/op.h"
#include "kernels/random/numbers.h"
#include "kernels/random/source.h"

namespace runnel::internal {
namespace {

constexpr double kNanosecondsPerDraw = 60;

// Numbers that are made a block of words at a time, and handed out last first.
class Supply {
 public:
  explicit Supply(Philox& words) : words_(words) {}

  double Uniform() {
    if (left_ == 0) {
      for (double& number : block_) number = Unit<double>(words_);
    }
    return Next();
  }

  double Normal() {
    if (left_ == 0) block_ = NormalPair<double>(words_);
    return Next();
  }

 private:
  double Next() {
    left_ = (left_ == 0 ? block_.size() : left_) - 1;
    return block_[left_];
  }

  Philox& words_;
  std::array<double, 2> block_ = {};
  size_t left_ = 0;
};

// Marsaglia and Tsang, 2000.
double Gamma(double alpha, Philox& words) {
  Supply uniform(words);
  Supply normal(words);
  if (alpha == 1) return -std::log(1 - uniform.Uniform());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  if (!(d > 0)) return std::numeric_limits<double>::quiet_NaN();
  const double c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    const double x = normal.Normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = uniform.Uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))
      return d * v * (alpha < 1 ? std::pow(uniform.Uniform(), 1 / alpha) : 1);
  }
}

// Knuth's product of uniform numbers for small rates, else Hörmann's transformed rejection (1993).
double Poisson(double rate, Philox& words) {
  constexpr double kLargeRate = 10;
  if (!std::isfinite(rate)) return std::max(rate, 0.0);
  Supply supply(words);
  if (rate < kLargeRate) {
    const double least = std::exp(-rate);
    int count = 0;
    double product = 1;
    while ((product *= supply.Uniform()) > least) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  const double height = 1.1239 + 1.1328 / (b - 3.4);
  while (true) {
    const double u = supply.Uniform() - 0.5;
    const double v = supply.Uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    int sign = 0;
    const double log_factorial = lgamma_r(k + 1, &sign);
    if (std::log(v * height / (a / (margin * margin) + b)) <=
        -rate + k * std::log(rate) - log_factorial)
      return k;
  }
}

template <class T>
double Read(const std::byte* numbers, int64_t i) {
  using Plain = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
  return static_cast<double>(static_cast<Plain>(reinterpret_cast<const T*>(numbers)[i]));
}

template <class T>
T Saturated(double x) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T kMost = std::numeric_limits<T>::max();
    return x < static_cast<double>(kMost) ? static_cast<T>(x) : kMost;
  } else {
    return T(static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(x));
  }
}

// Input 0 is a shape, and the last input holds the parameters. A stateful op appends their shape to
// that one, and a stateless op finds it there.
absl::StatusOr<Kernel> Sample(OpBuilder& op, Seeding seeding, double (*draw)(double, Philox&)) {
  constexpr auto kTypes = kFloats + kIndices + Types<Float16>();
  const int last = op.input_count() - 1;
  const Shape& parameters = op.shape(last);
  RETURN_IF_ERROR(op.ExpectRank(0, "shape", 1));
  ASSIGN_OR_RETURN(Shape shape, op.ShapeOf(0));
  if (seeding == Seeding::kStateful) shape = shape + parameters;
  if (shape.rank() < parameters.rank() || shape.Sub(shape.rank() - parameters.rank()) != parameters)
    return Invalid("shape ", shape, " must end with that of the parameters, ", parameters);
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), shape));
  ASSIGN_OR_RETURN(const Source source, SourceOf(op, seeding, 1));
  using Reader = double (*)(const std::byte*, int64_t);
  ASSIGN_OR_RETURN(const Reader read,
                   Dispatch(kTypes, op.dtype(last),
                            []<class T>() -> absl::StatusOr<Reader> { return Read<T>; }));
  op.Output(0, shape);
  op.ParallelCost(kNanosecondsPerDraw * static_cast<double>(shape.size()));
  return Dispatch(kTypes, op.output_dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=, count = shape.size(), kinds = parameters.size()](const Call& call) -> absl::Status {
      ASSIGN_OR_RETURN(const Philox start, source(call, count * kBlocksPerDraw));
      call.ParallelFor(count, kNanosecondsPerDraw, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          Philox words = start;
          words.Skip((i % kinds * (count / kinds) + i / kinds) * kBlocksPerDraw);
          call.out<T>(0)[i] = Saturated<T>(draw(read(call.in(last), i % kinds), words));
        }
      });
      return absl::OkStatus();
    };
  });
}

template <Seeding kSeeding>
absl::StatusOr<Kernel> SampleGamma(OpBuilder& op) {
  return Sample(op, kSeeding, Gamma);
}

template <Seeding kSeeding>
absl::StatusOr<Kernel> SamplePoisson(OpBuilder& op) {
  return Sample(op, kSeeding, Poisson);
}

using enum Seeding;

constexpr std::string_view kStatefulSample =
    "shape: index, parameters: T -> output: T; T: float16|float32|float64, seed: i = 0, seed2: i = "
    "0";

constexpr OpDef kOps[] = {
    {"RandomGamma", kStatefulSample, SampleGamma<kStateful>, kReadsState},
    {"StatelessRandomGammaV2",
     "shape: index, seed: index, alpha: dtype -> output: dtype; dtype: float16|float32|float64",
     SampleGamma<kSeed>},
    {"StatelessRandomGammaV3",
     "shape: index, key: uint64, counter: uint64, alg: int32, alpha: dtype -> output: dtype; "
     "dtype: float16|float32|float64",
     SampleGamma<kKey>},
    {"RandomPoisson", kStatefulSample, SamplePoisson<kStateful>, kReadsState},
    {"RandomPoissonV2",
     "shape: index, rate: real -> output: dtype; dtype: real = int64, seed: i = 0, seed2: i = 0",
     SamplePoisson<kStateful>, kReadsState},
    {"StatelessRandomPoisson", "shape: index, seed: index, lam: real -> output: dtype; dtype: real",
     SamplePoisson<kSeed>},
};

}  // namespace

OpTable SamplingOps() { return kOps; }

}  // namespace runnel::internal

// Sums, products and norms of 8-bit graphs, element by element.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/engine/loop_nest.h"
#include "kernels/nn/quantized_range.h"

namespace runnel::internal {
namespace {

// A qint32 for each byte of an 8-bit tensor. Sums and products of them wrap.
using Table = std::array<uint32_t, 256>;

template <class Function>
Table Tabulate(const QuantizedRange& range, Function function) {
  Table table;
  for (int64_t level = range.lowest(); level <= range.highest(); ++level)
    table[static_cast<uint8_t>(level)] = static_cast<uint32_t>(function(level));
  return table;
}

// Symmetric, and `headroom` times as wide as any of the two's numbers.
QuantizedRange RangeOfSum(const QuantizedRange& a, const QuantizedRange& b, float headroom) {
  const float reach = headroom * std::max({std::abs(a.min()), std::abs(a.max()), std::abs(b.min()),
                                           std::abs(b.max())});
  return {DType::kQint32, -reach, reach};
}

// Declares the outputs of an op on two tensors that broadcast, whose ranges follow them.
absl::StatusOr<LoopNest> BroadcastOperands(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {2, 4}));
  ASSIGN_OR_RETURN(const Shape shape, Broadcast(op.shape(0), op.shape(1)));
  RETURN_IF_ERROR(CheckShape(DType::kQint32, shape));
  OutputWithRange(op, shape);
  return LoopNest(shape, std::array{BroadcastStrides(op.shape(0), shape.rank()),
                                    BroadcastStrides(op.shape(1), shape.rank()), shape.Strides()});
}

template <class Combine>
void CombineTables(const Call& call, const LoopNest& nest, const Table& a, const Table& b,
                   Combine combine) {
  const LoopNest::Offsets step = nest.inner().step;
  nest.ForEachRun(0, nest.size(), [&](const LoopNest::Offsets& at, int64_t count) {
    const uint8_t* const x = call.in<uint8_t>(0) + at[0];
    const uint8_t* const y = call.in<uint8_t>(1) + at[1];
    uint32_t* const z = call.out<uint32_t>(0) + at[2];
    for (int64_t i = 0; i < count; ++i) z[i] = combine(a[x[i * step[0]]], b[y[i * step[1]]]);
  });
}

absl::StatusOr<Kernel> QuantizedBiasAdd(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 2));
  if (op.shape(1) != Shape{op.shape(0).back()})
    return Invalid("bias is ", op.shape(1), " but the input is ", op.shape(0));
  ASSIGN_OR_RETURN(const LoopNest nest, BroadcastOperands(op));
  return [nest](const Call& call) {
    const QuantizedRange a(call, 0, 2);
    const QuantizedRange b(call, 1, 4);
    const QuantizedRange sum = RangeOfSum(a, b, 0x1p17F);
    const auto widened = [&](const QuantizedRange& range) {
      return Tabulate(range, [&](int64_t level) { return sum.Encode(range.Decode(level)); });
    };
    // Zero's level is 0 or -1 as the range rounds, and TensorFlow adds it to each sum.
    const auto zero = static_cast<uint32_t>(sum.Clamp(sum.LevelOf(0)));
    CombineTables(call, nest, widened(a), widened(b),
                  [zero](uint32_t x, uint32_t y) { return x + y + zero; });
    sum.Write(call);
  };
}

absl::StatusOr<Kernel> QuantizedAdd(OpBuilder& op) {
  ASSIGN_OR_RETURN(const LoopNest nest, BroadcastOperands(op));
  // TensorFlow converts a lone number directly, and others by whole multiples of their step.
  const bool lone_a = op.shape(0).size() == 1;
  const bool lone_b = !lone_a && op.shape(1).size() == 1;
  return [=](const Call& call) {
    const QuantizedRange a(call, 0, 2);
    const QuantizedRange b(call, 1, 4);
    const QuantizedRange sum = RangeOfSum(a, b, 0x1p14F);
    const auto widened = [&](const QuantizedRange& range, bool lone) {
      const auto convert = [&](int64_t level) {
        return sum.Clamp(sum.LevelOf(range.NumberAt(level)));
      };
      const int64_t first = convert(0);
      const int64_t step = convert(1) - first;
      return Tabulate(range, [&](int64_t level) {
        return lone ? convert(level) : sum.Clamp(first + level * step);
      });
    };
    CombineTables(call, nest, widened(a, lone_a), widened(b, lone_b), std::plus());
    sum.Write(call);
  };
}

absl::StatusOr<Kernel> QuantizedMul(OpBuilder& op) {
  ASSIGN_OR_RETURN(const LoopNest nest, BroadcastOperands(op));
  return [nest](const Call& call) {
    const QuantizedRange a(call, 0, 2);
    const QuantizedRange b(call, 1, 4);
    const auto centered = [](const QuantizedRange& range) {
      return Tabulate(range, [zero = range.LevelOf(0)](int64_t level) { return level - zero; });
    };
    CombineTables(call, nest, centered(a), centered(b), std::multiplies());
    QuantizedRange::OfProduct(a, b).Write(call);
  };
}

// In fixed point, within a range that is the same for every model.
absl::StatusOr<Kernel> QuantizedBatchNorm(OpBuilder& op) {
  enum Input { kX = 0, kMean = 3, kVariance = 6, kBeta = 9, kGamma = 12 };
  RETURN_IF_ERROR(op.ExpectRank(kX, "t", 4));
  RETURN_IF_ERROR(ExpectRanges(op, {kX + 1, kMean + 1, kVariance + 1, kBeta + 1, kGamma + 1}));
  const int64_t channels = op.shape(kX).back();
  for (const int i : {kMean, kVariance, kBeta, kGamma}) {
    if (op.shape(i) != Shape{channels})
      return Invalid("input ", i, " is ", op.shape(i), " but t has ", channels, " channels");
  }
  OutputWithRange(op, op.shape(kX));
  return [channels, size = op.shape(kX).size(), epsilon = op.Float("variance_epsilon"),
          scales = op.Bool("scale_after_normalization")](const Call& call) {
    const QuantizedRange out(DType::kQint32, -0x1p20F, 0x1p20F);
    const auto fixed = [&](float number) { return out.Clamp(out.LevelOf(number)); };
    const QuantizedRange in(call, kX, kX + 1);
    const Table inputs = Tabulate(in, [&](int64_t level) { return fixed(in.NumberAt(level)); });
    const auto one = static_cast<int32_t>(fixed(1));
    for (int64_t c = 0; c < channels; ++c) {
      const auto number = [&](int i) {
        return QuantizedRange(call, i, i + 1).NumberAt(call.in<uint8_t>(i)[c]);
      };
      const float scale =
          1 / std::sqrt(number(kVariance) + epsilon) * (scales ? number(kGamma) : 1);
      const auto factor = static_cast<uint32_t>(fixed(scale));
      const auto offset = static_cast<uint32_t>(fixed(number(kBeta) - number(kMean) * scale));
      for (int64_t i = c; i < size; i += channels) {
        const auto product = static_cast<int32_t>(inputs[call.in<uint8_t>(kX)[i]] * factor);
        call.out<uint32_t>(0)[i] = product / one + offset;
      }
    }
    out.Write(call);
  };
}

// Normalises each channel of each image of input 0 into `y`.
void NormalizeInstances(const Call& call, float step, float epsilon, float* y) {
  const Shape& shape = call.shape(0);
  const int64_t pixels = shape[1] * shape[2];
  const int64_t channels = shape[3];
  for (int64_t instance = 0; pixels > 0 && instance < shape[0] * channels; ++instance) {
    const int64_t first = instance / channels * pixels * channels + instance % channels;
    const auto x = [&](int64_t i) -> float { return call.in<uint8_t>(0)[first + i * channels]; };
    double sum = 0;
    for (int64_t i = 0; i < pixels; ++i) sum += x(i);
    const auto mean = static_cast<float>(sum / static_cast<double>(pixels));
    double squares = 0;
    for (int64_t i = 0; i < pixels; ++i) squares += (x(i) - mean) * (x(i) - mean);
    const auto variance = static_cast<float>(squares / static_cast<double>(pixels));
    const float scale = 1 / std::sqrt(step * step * variance + epsilon);
    for (int64_t i = 0; i < pixels; ++i) y[first + i * channels] = step * (x(i) - mean) * scale;
  }
}

absl::StatusOr<Kernel> QuantizedInstanceNorm(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "x", 4));
  RETURN_IF_ERROR(ExpectRanges(op, {1}));
  const bool given = op.Bool("output_range_given");
  const float given_min = op.Float("given_y_min");
  const float given_max = op.Float("given_y_max");
  if (given && !(given_min < given_max))
    return Invalid("given_y_min, ", given_min, ", must be below given_y_max, ", given_max);
  const int64_t size = op.shape(0).size();
  if (size == 0) return Invalid("x is ", op.shape(0), " but must not be empty");
  OutputWithRange(op, op.shape(0));
  op.Scratch(size * int64_t{sizeof(float)});
  return [=, epsilon = op.Float("variance_epsilon"),
          separation = op.Float("min_separation")](const Call& call) {
    const QuantizedRange in(call, 0, 1);
    if (!(in.min() < in.max()))
      return Invalid("x_min, ", in.min(), ", must be below x_max, ", in.max());
    const std::span y(call.scratch<float>(), size);
    NormalizeInstances(call, (in.max() - in.min()) / UINT8_MAX, epsilon, y.data());
    const float min = given ? given_min : std::ranges::min(y);
    const float max = given ? given_max : std::ranges::max(y);
    const QuantizedRange out(DType::kQuint8, min, max - min < separation ? min + separation : max);
    std::ranges::transform(y, call.out<uint8_t>(0),
                           [&](float number) { return static_cast<uint8_t>(out.Encode(number)); });
    out.Write(call);
    return absl::OkStatus();
  };
}

constexpr std::string_view kBinary =
    "x: quint8, y: quint8, min_x: float32, max_x: float32, min_y: float32, max_y: float32 -> "
    "z: Toutput, min_z: float32, max_z: float32; Toutput: qint32 = qint32";

constexpr OpDef kOps[] = {
    {"QuantizedAdd", kBinary, QuantizedAdd},
    {"QuantizedMul", kBinary, QuantizedMul},
    {"QuantizedBiasAdd",
     "input: qint8|quint8, bias: qint8|quint8, min_input: float32, max_input: float32, "
     "min_bias: float32, max_bias: float32 -> output: out_type, min_out: float32, "
     "max_out: float32; out_type: qint32",
     QuantizedBiasAdd},
    {"QuantizedBatchNormWithGlobalNormalization",
     "t: quint8, t_min: float32, t_max: float32, m: quint8, m_min: float32, m_max: float32, "
     "v: quint8, v_min: float32, v_max: float32, beta: quint8, beta_min: float32, "
     "beta_max: float32, gamma: quint8, gamma_min: float32, gamma_max: float32 -> "
     "result: out_type, result_min: float32, result_max: float32; out_type: qint32, "
     "variance_epsilon: f, scale_after_normalization: b",
     QuantizedBatchNorm},
    {"QuantizedInstanceNorm",
     "x: quint8, x_min: float32, x_max: float32 -> y: quint8, y_min: float32, y_max: float32; "
     "output_range_given: b = false, given_y_min: f = 0, given_y_max: f = 0, "
     "variance_epsilon: f = 1e-5, min_separation: f = 0.001",
     QuantizedInstanceNorm},
};

}  // namespace

OpTable QuantizedArithmeticOps() { return kOps; }

}  // namespace runnel::internal

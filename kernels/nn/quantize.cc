// Into the integers of an 8-bit graph, and from one range of them to another.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "kernels/nn/quantized_range.h"

namespace runnel::internal {
namespace {

enum class Mode { kMinCombined, kMinFirst, kScaled };

struct Quantizer {
  // Quantizes `count` numbers that were said to lie from `min` to `max`. Those become the range.
  template <class T>
  void Run(const float* x, T* y, int64_t count, float& min, float& max) const {
    const float least = std::max({1.0F, std::abs(min), std::abs(max)}) * least_range;
    min = std::min(min, 0.0F);
    max = std::max({max, min + least, 0.0F});
    const QuantizedRange range(dtype, min, max);
    const auto each = [&](auto level) {
      for (int64_t i = 0; i < count; ++i) y[i] = static_cast<T>(range.Clamp(level(x[i])));
    };
    const auto clamped = [&](float number) { return std::max(std::min(number, max), min); };
    const auto steps = static_cast<double>(range.highest() - range.lowest());
    if (mode == Mode::kMinFirst) return each([&](float number) { return range.Encode(number); });
    if (mode == Mode::kMinCombined) {
      const auto scale = static_cast<float>(steps / (max - min));
      return each([&](float number) {
        const float above = (clamped(number) - min) * scale;
        return Truncated(range.lowest() == 0
                             ? above + 0.5F
                             : std::round(above + static_cast<float>(range.lowest())));
      });
    }
    const auto low = static_cast<float>(range.lowest() + (narrow ? 1 : 0));
    const auto high = static_cast<float>(range.highest());
    constexpr float kAny = std::numeric_limits<float>::max();
    const float scale = std::min(low * min > 0 ? low / min : kAny, max > 0 ? high / max : kAny);
    min = low / scale;
    max = high / scale;
    each([&](float number) {
      const float scaled = clamped(number) * scale;
      return Truncated(to_even ? std::nearbyint(scaled) : std::round(scaled));
    });
  }

  DType dtype;
  Mode mode;
  bool to_even;
  bool narrow;
  float least_range;
};

absl::StatusOr<Quantizer> ReadQuantizer(OpBuilder& op) {
  const std::string& name = op.String("mode");
  const std::string& rounding = op.String("round_mode");
  const Mode mode = name == "SCALED"      ? Mode::kScaled
                    : name == "MIN_FIRST" ? Mode::kMinFirst
                                          : Mode::kMinCombined;
  if (mode == Mode::kMinCombined && name != "MIN_COMBINED")
    return Invalid("mode is \"", name, "\" but must be MIN_COMBINED, MIN_FIRST or SCALED");
  const bool to_even = rounding == "HALF_TO_EVEN" && mode == Mode::kScaled;
  if (!to_even && rounding != "HALF_AWAY_FROM_ZERO") {
    return Invalid("round_mode is \"", rounding,
                   "\" but must be HALF_AWAY_FROM_ZERO, or with mode SCALED, HALF_TO_EVEN");
  }
  return Quantizer{op.output_dtype(0), mode, to_even, op.Bool("narrow_range"),
                   op.Float("ensure_minimum_range")};
}

absl::StatusOr<Kernel> Quantize(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Quantizer quantizer, ReadQuantizer(op));
  const Shape& shape = op.shape(0);
  Shape view = {1, 1, shape.size()};  // Around the axis that has a range for each position.
  Shape ranges;
  if (const int64_t given = op.Int("axis"); given != -1) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
    view = {shape.size(0, axis), shape[axis], shape.size(axis + 1, shape.rank())};
    if (shape[axis] != 1) ranges = {shape[axis]};
  }
  if (op.shape(1).size() != view[1] || op.shape(2).size() != view[1]) {
    return Invalid("min_range and max_range are ", op.shape(1), " and ", op.shape(2),
                   " but must have ", view[1], " elements");
  }
  op.Output(0, shape);
  op.Output(1, ranges);
  op.Output(2, ranges);
  // With no elements, one empty run still gives each range.
  if (shape.size() == 0) view = {1, view[1], 0};
  return Dispatch(kQuantizedElements, PlainType(quantizer.dtype),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [=](const Call& call) {
                      for (int64_t run = 0; run < view[0] * view[1]; ++run) {
                        const int64_t c = run % view[1];
                        float& min = call.out<float>(1)[c] = call.in<float>(1)[c];
                        float& max = call.out<float>(2)[c] = call.in<float>(2)[c];
                        if (max < min)
                          return Invalid("min_range, ", min, ", is above max_range, ", max);
                        quantizer.Run(call.in<float>(0) + run * view[2],
                                      call.out<T>(0) + run * view[2], view[2], min, max);
                      }
                      return absl::OkStatus();
                    };
                  });
}

// The range that the qint32 input really uses, with zero no lower than its start.
QuantizedRange UsedRange(const Call& call, DType dtype) {
  const QuantizedRange range(call, 0, 1);
  int32_t lowest = INT32_MAX;
  int32_t highest = INT32_MIN;
  for (const int32_t level : std::span(call.in<int32_t>(0), call.shape(0).size())) {
    lowest = std::min(lowest, level);
    highest = std::max(highest, level);
  }
  return {dtype, std::min(0.0F, range.NumberAt(lowest)), range.NumberAt(highest)};
}

// From qint32 to quint8, in fixed point as in TensorFlow.
void Narrow(const Call& call, const QuantizedRange& to) {
  constexpr int kFractionBits = 16;
  constexpr double kOne = 1 << kFractionBits;
  const QuantizedRange from(call, 0, 1);
  const float span = to.max() - to.min();
  int64_t factor = 0;
  int64_t offset = 1 << (kFractionBits - 1);
  if (span != 0) {
    const auto middle = static_cast<float>((from.min() + from.max()) / 2.0);
    const auto inverse_step = static_cast<float>(UINT8_MAX / double{span});
    factor = Truncated(UINT8_MAX * kOne * (from.max() - from.min()) / span);
    offset +=
        Truncated(middle * inverse_step * kOne) - Truncated(kOne * to.min() * UINT8_MAX / span);
  }
  const int32_t* const x = call.in<int32_t>(0);
  uint8_t* const y = call.out<uint8_t>(0);
  for (int64_t i = 0, size = call.shape(0).size(); i < size; ++i) {
    const auto scaled = static_cast<int64_t>(static_cast<uint64_t>(x[i]) * factor) >> 32;
    y[i] = static_cast<uint8_t>(to.Clamp((scaled + offset) >> kFractionBits));
  }
  to.Write(call);
}

absl::StatusOr<Kernel> RequantizationRange(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {1}));
  op.Output(0, {});
  op.Output(1, {});
  return [](const Call& call) {
    const QuantizedRange used = UsedRange(call, DType::kQint32);
    *call.out<float>(0) = used.min();
    *call.out<float>(1) = used.max();
  };
}

absl::StatusOr<Kernel> Requantize(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {1, 3}));
  OutputWithRange(op, op.shape(0));
  return [](const Call& call) {
    const QuantizedRange to(DType::kQuint8, *call.in<float>(3), *call.in<float>(4));
    if (!(to.min() <= 0 && to.min() <= to.max())) {
      return Invalid("the requested range is ", to.min(), " to ", to.max(),
                     " but must start at 0 or below, and not end before that");
    }
    Narrow(call, to);
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> ShrinkRange(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {1}));
  OutputWithRange(op, op.shape(0));
  return [](const Call& call) { Narrow(call, UsedRange(call, DType::kQuint8)); };
}

constexpr OpDef kOps[] = {
    {"QuantizeV2",
     "input: float32, min_range: float32, max_range: float32 -> output: T, output_min: float32, "
     "output_max: float32; T: quantized, mode: s = 'MIN_COMBINED', "
     "round_mode: s = 'HALF_AWAY_FROM_ZERO', narrow_range: b = false, axis: i = -1, "
     "ensure_minimum_range: f = 0.01",
     Quantize},
    {"RequantizationRange",
     "input: qint32, input_min: float32, input_max: float32 -> output_min: float32, "
     "output_max: float32",
     RequantizationRange},
    {"Requantize",
     "input: qint32, input_min: float32, input_max: float32, requested_output_min: float32, "
     "requested_output_max: float32 -> output: out_type, output_min: float32, "
     "output_max: float32; out_type: quint8",
     Requantize},
    {"QuantizeDownAndShrinkRange",
     "input: qint32, input_min: float32, input_max: float32 -> output: out_type, "
     "output_min: float32, output_max: float32; out_type: quint8",
     ShrinkRange},
};

}  // namespace

OpTable QuantizeOps() { return kOps; }

}  // namespace runnel::internal

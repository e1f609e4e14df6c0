// Rounding to evenly spaced values about zero, as the elementwise ops that fuse with a layer:
//
//   Round(Clip(x, min, max) * scale) * step
//
// A constant range folds away, and leaves those five.

#include <cmath>
#include <limits>
#include <string>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;
constexpr auto In = Expansion::Input;

struct Options {
  int64_t bits;
  bool narrow = false;
  bool half_up = false;
  int64_t axis = -1;  // Each position along it has a range of its own, unless it is -1.
};

struct Range {
  Ref min;
  Ref max;
};

// The lowest and the highest element, of all or for each position along `axis`.
Range Extremes(Expansion& e, int rank, int64_t axis) {
  Dims others;
  for (int i = 0; i < rank; ++i) {
    if (i != axis) others.push_back(i);
  }
  const Attrs attrs = {{"keep_dims", axis != -1}};
  return {e.Op("Min", {In(0), e.Ints(others)}, attrs), e.Op("Max", {In(0), e.Ints(others)}, attrs)};
}

// `range` counts only if the op's attribute says that it is given.
absl::StatusOr<Kernel> ExpandRounding(OpBuilder& op, Expansion e, Range range, Options options) {
  const bool is_signed = op.Bool("signed_input");
  const int most_bits = is_signed ? 61 : 62;
  if (options.bits < 1 || options.bits > most_bits)
    return Invalid("num_bits is ", options.bits, " but must be in [1, ", most_bits, "]");
  const bool given = op.Bool("range_given");
  if (!given) range = Extremes(e, op.shape(0).rank(), options.axis);

  const DType dtype = op.dtype(0);
  const double levels = std::ldexp(1, static_cast<int>(options.bits));
  const Ref low = e.Number(dtype, is_signed ? -levels / 2 + (options.narrow ? 1 : 0) : 0);
  const Ref high = e.Number(dtype, (is_signed ? levels / 2 : levels) - 1);
  const auto choose = [&](Ref condition, Ref a, Ref b) {
    return e.Op("SelectV2", {condition, a, b});
  };
  // The scale that takes one end of the range to its level, if the two have one sign.
  const auto scale_of = [&](Ref level, Ref end) {
    const double any = dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                                : std::numeric_limits<double>::max();
    return choose(e.Op("Greater", {e.Op("Mul", {level, end}), e.Number(dtype, 0)}),
                  e.Op("RealDiv", {level, end}), e.Number(dtype, any));
  };
  // The end that needs the smaller scale stays, and the other moves out to its level.
  const Ref from_min = scale_of(low, range.min);
  const Ref from_max = scale_of(high, range.max);
  const Ref min_stays = e.Op("Less", {from_min, from_max});
  const Ref step =
      choose(min_stays, e.Op("RealDiv", {range.min, low}), e.Op("RealDiv", {range.max, high}));
  Ref x = In(0);
  if (given) {
    x = e.Op("Minimum", {x, choose(min_stays, e.Op("Mul", {high, step}), range.max)});
    x = e.Op("Maximum", {x, choose(min_stays, range.min, e.Op("Mul", {low, step}))});
  }
  x = e.Op("Mul", {x, choose(min_stays, from_min, from_max)});
  x = options.half_up ? e.Op("Floor", {e.Op("AddV2", {x, e.Number(dtype, 0.5)})})
                      : e.Op("Round", {x});
  const Ref result = e.Op("Mul", {x, step});
  return op.Expand(std::move(e), {result});
}

absl::Status CheckOrder(double min, double max) {
  if (min <= max) return absl::OkStatus();
  return Invalid("input_min, ", min, ", must not be above input_max, ", max);
}

absl::StatusOr<Kernel> WithAttributes(OpBuilder& op) {
  const float min = op.Float("input_min");
  const float max = op.Float("input_max");
  if (op.Bool("range_given")) RETURN_IF_ERROR(CheckOrder(min, max));
  Expansion e;
  const Range range = {e.Number(op.dtype(0), min), e.Number(op.dtype(0), max)};
  return ExpandRounding(op, std::move(e), range, {.bits = op.Int("num_bits")});
}

absl::StatusOr<Kernel> WithInputs(OpBuilder& op, Options options) {
  const Shape& shape = op.shape(0);
  options.narrow = op.Bool("narrow_range");
  options.axis = op.Int("axis");
  if (options.axis < -1 || options.axis >= shape.rank())
    return Invalid("axis is ", options.axis, " but must be -1, or an axis of ", shape);
  Expansion e;
  if (!op.Bool("range_given")) return ExpandRounding(op, std::move(e), {}, options);

  Shape aligned;
  if (options.axis != -1) {
    aligned = Shape(Dims(shape.rank() - options.axis, 1));
    aligned[0] = shape[static_cast<int>(options.axis)];
  }
  if (!IsFullyKnown(aligned + op.shape(1) + op.shape(2))) RETURN_IF_ERROR(op.ExpectSizes());
  if (op.shape(1).size() != aligned.size() || op.shape(2).size() != aligned.size()) {
    return Invalid("input_min and input_max are ", op.shape(1), " and ", op.shape(2),
                   " but must have ", aligned.size(), " elements");
  }
  const Ref checked = e.Op("_OrderedRange", {e.Reshape(In(1), aligned), e.Reshape(In(2), aligned)});
  return ExpandRounding(op, std::move(e), {checked, checked.Output(1)}, options);
}

absl::StatusOr<Kernel> WithRoundMode(OpBuilder& op) {
  const std::string& mode = op.String("round_mode");
  if (mode != "HALF_UP" && mode != "HALF_TO_EVEN")
    return Invalid("round_mode is \"", mode, "\" but must be HALF_UP or HALF_TO_EVEN");
  return WithInputs(op, {.bits = op.Int("num_bits"), .half_up = mode == "HALF_UP"});
}

absl::StatusOr<Kernel> WithBitsAsInput(OpBuilder& op) {
  if (!IsFullyKnown(op.shape(3))) RETURN_IF_ERROR(op.ExpectSizes());
  ASSIGN_OR_RETURN(const int64_t bits, op.IntOf(3));
  return WithInputs(op, {.bits = bits});
}

// Copies the ends of ranges, and fails if any is back to front.
absl::StatusOr<Kernel> OrderedRange(OpBuilder& op) {
  if (op.shape(0) != op.shape(1))
    return Invalid("min is ", op.shape(0), " but max is ", op.shape(1));
  op.Output(0, op.shape(0));
  op.Output(1, op.shape(0));
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [size = op.shape(0).size()](const Call& call) -> absl::Status {
      for (int64_t i = 0; i < size; ++i) {
        RETURN_IF_ERROR(CheckOrder(call.in<T>(0)[i], call.in<T>(1)[i]));
        call.out<T>(0)[i] = call.in<T>(0)[i];
        call.out<T>(1)[i] = call.in<T>(1)[i];
      }
      return absl::OkStatus();
    };
  });
}

constexpr std::string_view kWithRoundMode =
    "input: T, input_min: T, input_max: T -> output: T; T: float, signed_input: b = true, "
    "num_bits: i = 8, range_given: b = false, round_mode: s = 'HALF_TO_EVEN', "
    "narrow_range: b = false, axis: i = -1";

constexpr uint32_t kFlags = kWidenHalves | kAnySizes;

constexpr OpDef kOps[] = {
    {"QuantizeAndDequantize",
     "input: T -> output: T; T: float, signed_input: b = true, num_bits: i = 8, "
     "range_given: b = false, input_min: f = 0, input_max: f = 0",
     WithAttributes, kFlags},
    {"QuantizeAndDequantizeV2", kWithRoundMode, WithRoundMode, kFlags},
    {"QuantizeAndDequantizeV3",
     "input: T, input_min: T, input_max: T, num_bits: int32 -> output: T; T: float, "
     "signed_input: b = true, range_given: b = true, narrow_range: b = false, axis: i = -1",
     WithBitsAsInput, kFlags},
    {"QuantizeAndDequantizeV4", kWithRoundMode, WithRoundMode, kFlags},
    {"_OrderedRange", "min: T, max: T -> checked_min: T, checked_max: T; T: float32|float64",
     OrderedRange},
};

}  // namespace

OpTable QuantizeAndDequantizeOps() { return kOps; }

}  // namespace runnel::internal

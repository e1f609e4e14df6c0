// Floats that have passed through a few bits.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "kernels/environment.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// The integers of a fake quantization.
struct Levels {
  float low;
  float high;
};

absl::StatusOr<Levels> ReadLevels(OpBuilder& op) {
  const int64_t bits = op.Int("num_bits");
  if (bits < 2 || bits > 16) return Invalid("num_bits is ", bits, " but must be in [2, 16]");
  return Levels{op.Bool("narrow_range") ? 1.0F : 0.0F, static_cast<float>((1 << bits) - 1)};
}

// Rounds to evenly spaced values from about `min` to `max`, shifted so that zero is one of them.
class Grid {
 public:
  Grid(Levels levels, float min, float max) {
    if (min == 0 && max == 0) return;
    step_ = (max - min) / (levels.high - levels.low);
    inverse_step_ = (levels.high - levels.low) / (max - min);
    zero_ = std::round(std::clamp(levels.low - min / step_, levels.low, levels.high)) - levels.low;
    min_ = -zero_ * step_;
    max_ = (levels.high - levels.low - zero_) * step_;
  }

  float Round(float x) const {
    return std::floor((std::max(std::min(x, max_), min_) - min_) * inverse_step_ - zero_ + 0.5F) *
           step_;
  }

  // Round() of the op's first input as elementwise ops, which fuse with the layer before it. There
  // is one grid for each element of `shape`.
  static Kernel Expand(OpBuilder& op, const Shape& shape, std::span<const Grid> grids) {
    Expansion e;
    Expansion::Ref x = Expansion::Input(0);
    const auto apply = [&](std::string_view name, float Grid::* field) {
      std::vector<float> numbers(grids.size());
      std::ranges::transform(grids, numbers.begin(), field);
      x = e.Op(name, {x, e.Const(Value::Of<float>(shape, numbers))});
    };
    apply("Minimum", &Grid::max_);
    apply("Maximum", &Grid::min_);
    apply("Sub", &Grid::min_);
    apply("Mul", &Grid::inverse_step_);
    apply("Sub", &Grid::zero_);
    x = e.Op("Floor", {e.Op("AddV2", {x, e.Const(Value::Scalar(0.5F))})});
    apply("Mul", &Grid::step_);
    return op.Expand(std::move(e), {x});
  }

 private:
  float step_ = 0;
  float inverse_step_ = 0;
  float zero_ = 0;  // How many steps zero is above min_.
  float min_ = 0;
  float max_ = 0;
};

// Weights are rounded once, and that takes less memory in one step.
bool MayFuse(const OpBuilder& op) { return op.environment().optimize && op.constant(0) == nullptr; }

absl::StatusOr<Kernel> FakeQuantWithArgs(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Levels levels, ReadLevels(op));
  const float min = op.Float("min");
  const float max = op.Float("max");
  if (!(min < max)) return Invalid("min, ", min, ", must be below max, ", max);
  if (MayFuse(op)) return Grid::Expand(op, {}, {{Grid(levels, min, max)}});
  RETURN_IF_ERROR(op.ExpectSizes());
  op.Output(0, op.shape(0), MayOverwrite(0));
  return [grid = Grid(levels, min, max), size = op.shape(0).size()](const Call& call) {
    std::transform(call.in<float>(0), call.in<float>(0) + size, call.out<float>(0),
                   [grid](float x) { return grid.Round(x); });
  };
}

template <bool kPerChannel>
absl::StatusOr<Kernel> FakeQuantWithVars(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Levels levels, ReadLevels(op));
  if (kPerChannel) RETURN_IF_ERROR(op.ExpectMinRank(0, "inputs", 1));
  const Shape range = kPerChannel ? Shape{op.shape(0).back()} : Shape();
  const bool fuses = MayFuse(op) && op.constant(1) != nullptr && op.constant(2) != nullptr;
  if (!fuses || !IsFullyKnown(range)) RETURN_IF_ERROR(op.ExpectSizes());
  if (op.shape(1) != range || op.shape(2) != range)
    return Invalid("min and max are ", op.shape(1), " and ", op.shape(2), " but must be ", range);
  if (fuses) {
    std::vector<Grid> grids;
    grids.reserve(range.size());
    for (int64_t c = 0; c < range.size(); ++c)
      grids.emplace_back(levels, op.constant(1)->data<float>()[c],
                         op.constant(2)->data<float>()[c]);
    return Grid::Expand(op, range, grids);
  }
  op.Output(0, op.shape(0), MayOverwrite(0));
  if (op.shape(0).size() == 0) return Kernel();
  op.Scratch(range.size() * static_cast<int64_t>(sizeof(Grid)));
  return [levels, channels = range.size(), size = op.shape(0).size()](const Call& call) {
    Grid* const grids = call.scratch<Grid>();
    for (int64_t c = 0; c < channels; ++c)
      grids[c] = Grid(levels, call.in<float>(1)[c], call.in<float>(2)[c]);
    const float* const x = call.in<float>(0);
    float* const y = call.out<float>(0);
    for (int64_t first = 0; first < size; first += channels) {
      for (int64_t c = 0; c < channels; ++c) y[first + c] = grids[c].Round(x[first + c]);
    }
  };
}

enum class Mode { kMinCombined, kMinFirst, kScaled };

// An integer q of `levels` stands for (q - origin) * scale + offset.
struct Decoding {
  Decoding(Mode mode, Levels levels, bool narrow, float min, float max)
      : origin(levels.low), scale((max - min) / (levels.high - levels.low)), offset(min) {
    if (mode == Mode::kMinFirst && min != max) offset = std::round(min / scale) * scale;
    if (mode == Mode::kScaled) {
      origin = offset = 0;
      scale = max / levels.high;
      if (levels.low != 0) scale = std::max(scale, min / (levels.low + (narrow ? 1.0F : 0.0F)));
    }
  }

  float origin;
  float scale;
  float offset;
};

template <class T>
Kernel DequantizeAs(const Shape& view, Mode mode, bool narrow) {
  return [=](const Call& call) {
    constexpr Levels kLevels = {static_cast<float>(std::numeric_limits<T>::min()),
                                static_cast<float>(std::numeric_limits<T>::max())};
    const T* x = call.in<T>(0);
    float* y = call.out<float>(0);
    for (int64_t o = 0; o < view[0]; ++o) {
      for (int64_t c = 0; c < view[1]; ++c) {
        const Decoding d(mode, kLevels, narrow, call.in<float>(1)[c], call.in<float>(2)[c]);
        for (int64_t i = 0; i < view[2]; ++i)
          *y++ = (static_cast<float>(*x++) - d.origin) * d.scale + d.offset;
      }
    }
  };
}

absl::StatusOr<Kernel> Dequantize(OpBuilder& op) {
  const std::string& name = op.String("mode");
  const bool narrow = op.Bool("narrow_range");
  const int64_t given = op.Int("axis");
  if (op.output_dtype(0) != DType::kFloat32) {
    Expansion e;
    const auto wide =
        e.Op("Dequantize", {Expansion::Input(0), Expansion::Input(1), Expansion::Input(2)},
             {{"mode", name}, {"narrow_range", narrow}, {"axis", given}});
    const auto result = e.Cast(wide, op.output_dtype(0));
    return op.Expand(std::move(e), {result});
  }
  const Mode mode = name == "SCALED"      ? Mode::kScaled
                    : name == "MIN_FIRST" ? Mode::kMinFirst
                                          : Mode::kMinCombined;
  if (mode == Mode::kMinCombined && name != "MIN_COMBINED")
    return Invalid("mode is \"", name, "\" but must be MIN_COMBINED, MIN_FIRST or SCALED");
  const Shape& shape = op.shape(0);
  Shape view = {1, 1, shape.size()};  // Around the axis that has a range for each position.
  if (given != -1) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
    view = {shape.size(0, axis), shape[axis], shape.size(axis + 1, shape.rank())};
  }
  if (op.shape(1).size() != view[1] || op.shape(2).size() != view[1]) {
    return Invalid("min_range and max_range are ", op.shape(1), " and ", op.shape(2),
                   " but must have ", view[1], " elements");
  }
  op.Output(0, shape);
  switch (op.dtype(0)) {
    case DType::kQint8:
      return DequantizeAs<int8_t>(view, mode, narrow);
    case DType::kQuint8:
      return DequantizeAs<uint8_t>(view, mode, narrow);
    case DType::kQint16:
      return DequantizeAs<int16_t>(view, mode, narrow);
    case DType::kQuint16:
      return DequantizeAs<uint16_t>(view, mode, narrow);
    default:
      return DequantizeAs<int32_t>(view, mode, narrow);
  }
}

constexpr std::string_view kWithVars =
    "inputs: float32, min: float32, max: float32 -> outputs: float32; num_bits: i = 8, "
    "narrow_range: b = false";

constexpr OpDef kOps[] = {
    {"FakeQuantWithMinMaxArgs",
     "inputs: float32 -> outputs: float32; min: f = -6, max: f = 6, num_bits: i = 8, "
     "narrow_range: b = false",
     FakeQuantWithArgs, kAnySizes},
    {"FakeQuantWithMinMaxVars", kWithVars, FakeQuantWithVars<false>, kAnySizes},
    {"FakeQuantWithMinMaxVarsPerChannel", kWithVars, FakeQuantWithVars<true>, kAnySizes},
    {"Dequantize",
     "input: quantized, min_range: float32, max_range: float32 -> output: dtype; "
     "dtype: bfloat16|float32 = float32, mode: s = 'MIN_COMBINED', narrow_range: b = false, "
     "axis: i = -1",
     Dequantize},
};

}  // namespace

OpTable QuantizationOps() { return kOps; }

}  // namespace runnel::internal

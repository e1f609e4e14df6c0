#include "kernels/nn/quantized_range.h"

namespace runnel::internal {

QuantizedRange::QuantizedRange(DType dtype, float min, float max) : min_(min), max_(max) {
  const int64_t levels = int64_t{1} << (8 * SizeOf(dtype));
  lowest_ = dtype == DType::kQuint8 || dtype == DType::kQuint16 ? 0 : -levels / 2;
  highest_ = lowest_ + levels - 1;
  const auto steps = static_cast<double>(levels - 1);
  const auto lowest = static_cast<float>(lowest_);
  step_ = static_cast<float>((max - min) / steps);
  base_ = (min == max ? min : std::round(min / step_) * step_) - lowest * step_;
  inverse_step_ = min == max ? 0 : static_cast<float>(steps / (max - min));
  origin_ = std::round(min * inverse_step_) - lowest;
}

QuantizedRange QuantizedRange::OfProduct(const QuantizedRange& a, const QuantizedRange& b) {
  const float unit = a.step_ * b.step_;
  return {DType::kQint32, unit * -0x1p31F, unit * 0x1p31F};
}

float QuantizedRange::NumberAt(int64_t level) const {
  if (min_ == max_) return min_;
  const double step = (max_ - min_) / static_cast<double>(highest_ - lowest_);
  const float first = std::round(min_ / static_cast<float>(step)) * static_cast<float>(step);
  return static_cast<float>(first + static_cast<double>(level - lowest_) * step);
}

int64_t QuantizedRange::LevelOf(float number) const {
  if (min_ == max_) return lowest_;
  // By way of the span of one more step, which decides how a tie rounds.
  const auto levels = static_cast<double>(highest_ - lowest_ + 1);
  const double scale = levels / ((max_ - min_) * (levels / (levels - 1)));
  return lowest_ + Truncated(std::round(number * scale) - std::round(min_ * scale));
}

absl::Status ExpectRanges(const OpBuilder& op, std::initializer_list<int> firsts) {
  for (const int first : firsts) {
    if (op.shape(first).size() == 1 && op.shape(first + 1).size() == 1) continue;
    return Invalid("inputs ", first, " and ", first + 1, ", a range, are ", op.shape(first),
                   " and ", op.shape(first + 1), " but must be one number each");
  }
  return absl::OkStatus();
}

void OutputWithRange(OpBuilder& op, const Shape& shape) {
  op.Output(0, shape);
  op.Output(1, {});
  op.Output(2, {});
}

}  // namespace runnel::internal

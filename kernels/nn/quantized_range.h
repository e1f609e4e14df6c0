// The integers of TensorFlow 1's 8-bit graphs, and the real numbers that they stand for. Such a
// tensor travels with two scalars, its range.
//
// TensorFlow converts single numbers in float64 and whole tensors in float32, with slightly
// different formulas. Results are integers, so each op here uses the form that it does there.

#ifndef RUNNEL_KERNELS_NN_QUANTIZED_RANGE_H_
#define RUNNEL_KERNELS_NN_QUANTIZED_RANGE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "kernels/op.h"

namespace runnel::internal {

// For Dispatch(), on the PlainType() of a quantized type.
inline constexpr auto kQuantizedElements = kSmallIntegers + Types<int32_t>();

// Toward zero, and within 2^61 of it, so that a few can be added. NaN gives 0.
inline int64_t Truncated(double x) {
  return std::isnan(x) ? 0 : static_cast<int64_t>(std::clamp(x, -0x1p61, 0x1p61));
}

// The integers of a quantized type, spread evenly from about `min` to `max`.
class QuantizedRange {
 public:
  QuantizedRange(DType dtype, float min, float max);

  // Of input `tensor`, from input `first` and the next.
  QuantizedRange(const Call& call, int tensor, int first)
      : QuantizedRange(call.dtype(tensor), *call.in<float>(first), *call.in<float>(first + 1)) {}

  // Of the qint32 whose unit is the product of these two's.
  static QuantizedRange OfProduct(const QuantizedRange& a, const QuantizedRange& b);

  float min() const { return min_; }
  float max() const { return max_; }
  int64_t lowest() const { return lowest_; }
  int64_t highest() const { return highest_; }
  int64_t Clamp(int64_t level) const { return std::clamp(level, lowest_, highest_); }

  // For single numbers. The level may be outside the type.
  float NumberAt(int64_t level) const;
  int64_t LevelOf(float number) const;

  // For the elements of tensors.
  float Decode(int64_t level) const { return base_ + static_cast<float>(level) * step_; }
  int64_t Encode(float number) const {
    constexpr float kLargestInt32 = 0x1.fffffep30F;
    return Clamp(Truncated(std::min(std::round(number * inverse_step_) - origin_, kLargestInt32)));
  }

  // Sets outputs 1 and 2.
  void Write(const Call& call) const {
    *call.out<float>(1) = min_;
    *call.out<float>(2) = max_;
  }

 private:
  float min_;
  float max_;
  int64_t lowest_;
  int64_t highest_;
  float step_;
  float base_;  // What level 0 stands for.
  float inverse_step_;
  float origin_;  // How many steps that is above zero.
};

// Fails unless each of these inputs and the next, a range, are one number each.
absl::Status ExpectRanges(const OpBuilder& op, std::initializer_list<int> firsts);

// Declares output 0 with `shape`, and then its range.
void OutputWithRange(OpBuilder& op, const Shape& shape);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_NN_QUANTIZED_RANGE_H_

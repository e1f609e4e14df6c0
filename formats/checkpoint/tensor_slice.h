// The parts in which a checkpoint stores a partitioned variable.

#ifndef RUNNEL_FORMATS_CHECKPOINT_TENSOR_SLICE_H_
#define RUNNEL_FORMATS_CHECKPOINT_TENSOR_SLICE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "core/value.h"

namespace runnel::internal {

// A box within a tensor.
struct TensorSlice {
  static constexpr int64_t kWhole = -1;  // As a length: all of the dimension.

  // Parses the "6 4 0,3:-" of a RestoreV2 node: the whole tensor's sizes, which go to `whole`, and
  // then each dimension's start and length.
  static absl::StatusOr<TensorSlice> Parse(std::string_view text, Shape& whole);

  // The same box with no kWhole. Fails unless it lies within `whole`.
  absl::StatusOr<TensorSlice> Resolve(const Shape& whole) const;

  // Where an index keeps this slice of the tensor `name`.
  std::string Key(std::string_view name) const;

  friend bool operator==(const TensorSlice&, const TensorSlice&) = default;

  Dims starts;
  Shape lengths;
};

// These take resolved slices of one tensor.
TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b);
void CopyOverlap(const Value& from, const TensorSlice& from_slice, const Value& to,
                 const TensorSlice& to_slice);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_CHECKPOINT_TENSOR_SLICE_H_

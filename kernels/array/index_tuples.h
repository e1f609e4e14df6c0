#ifndef RUNNEL_KERNELS_ARRAY_INDEX_TUPLES_H_
#define RUNNEL_KERNELS_ARRAY_INDEX_TUPLES_H_

#include <cstdint>

#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {

// Whether the attribute "bad_indices_policy" says to skip an index that is out of range.
absl::StatusOr<bool> IgnoresBadIndices(OpBuilder& op);

// The indices of GatherNd and the scatters. Each row of the last dimension indexes the leading
// dimensions of a tensor, and so picks one slice of it.
class IndexTuples {
 public:
  // `tensor` has passed CheckShape(). Reads the attribute "bad_indices_policy".
  static absl::StatusOr<IndexTuples> Read(OpBuilder& op, const Shape& indices, const Shape& tensor);

  int64_t count() const { return count_; }
  int64_t slice_size() const { return tensor_.size(depth_, tensor_.rank()); }
  Shape SlicesShape() const { return outer_ + tensor_.Sub(depth_); }

  // The number of the slice that tuple `i` picks, or -1 if there is none.
  int64_t Locate(Indices indices, int64_t i) const {
    int64_t slice = 0;
    for (int axis = 0; axis < depth_; ++axis) {
      const int64_t index = indices[i * depth_ + axis];
      if (!InRange(index, tensor_[axis])) return -1;
      slice = slice * tensor_[axis] + index;
    }
    return slice;
  }

  // The error for a tuple that picks nothing, unless the op ignores those.
  absl::Status Missed(Indices indices, int64_t i) const;

 private:
  Shape tensor_;
  Shape outer_;
  int64_t count_ = 0;
  int depth_ = 0;
  bool ignore_misses_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ARRAY_INDEX_TUPLES_H_

#include "kernels/array/index_tuples.h"

#include "absl/strings/str_join.h"

namespace runnel::internal {

absl::StatusOr<bool> IgnoresBadIndices(OpBuilder& op) {
  const std::string& policy = op.String("bad_indices_policy");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR" && policy != "IGNORE") {
    return Invalid("bad_indices_policy is \"", policy, "\" but must be DEFAULT, ERROR or IGNORE");
  }
  return policy == "IGNORE";
}

absl::StatusOr<IndexTuples> IndexTuples::Read(OpBuilder& op, const Shape& indices,
                                              const Shape& tensor) {
  if (indices.rank() == 0 || indices.back() > tensor.rank()) {
    return Invalid("indices of shape ", indices, " cannot index a tensor of shape ", tensor);
  }
  IndexTuples tuples;
  tuples.tensor_ = tensor;
  tuples.outer_ = indices.Sub(0, indices.rank() - 1);
  tuples.count_ = indices.outer();
  tuples.depth_ = static_cast<int>(indices.back());
  ASSIGN_OR_RETURN(tuples.ignore_misses_, IgnoresBadIndices(op));
  return tuples;
}

absl::Status IndexTuples::Missed(Indices indices, int64_t i) const {
  if (ignore_misses_) return absl::OkStatus();
  Dims tuple(depth_);
  for (int axis = 0; axis < depth_; ++axis) tuple[axis] = indices[i * depth_ + axis];
  return Invalid("index [", absl::StrJoin(tuple, ","), "] at indices[", i, "] is outside ",
                 tensor_);
}

}  // namespace runnel::internal

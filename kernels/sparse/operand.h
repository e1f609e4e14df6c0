#ifndef RUNNEL_KERNELS_SPARSE_OPERAND_H_
#define RUNNEL_KERNELS_SPARSE_OPERAND_H_

#include "core/limits.h"
#include "kernels/op.h"

namespace runnel::internal {

// Fails unless inputs `first`, `first + step` and `first + 2 * step` can be the indices, the values
// and the dense shape of a sparse tensor.
inline absl::Status ExpectSparseOperand(const OpBuilder& op, int first, int step = 1) {
  RETURN_IF_ERROR(op.ExpectRank(first, "indices", 2));
  const Shape& indices = op.shape(first);
  const Shape& values = op.shape(first + step);
  const Shape& dense = op.shape(first + 2 * step);
  if (values != Shape{indices[0]} || dense != Shape{indices[1]}) {
    return Invalid("indices of shape ", indices, " do not fit values of shape ", values,
                   " and a dense shape of shape ", dense);
  }
  if (indices[1] == 0 || indices[1] > kMaxRank)
    return Invalid("a sparse tensor's rank is ", indices[1], " but must be from 1 to ", kMaxRank);
  return absl::OkStatus();
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_SPARSE_OPERAND_H_

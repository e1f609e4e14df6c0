// What a matrix multiplication op is asked to do, apart from how it is done.

#ifndef RUNNEL_KERNELS_DENSE_MATMUL_H_
#define RUNNEL_KERNELS_DENSE_MATMUL_H_

#include <cstdint>

#include "kernels/op.h"

namespace runnel::internal {

// For each position in `batch`, an [m, k] matrix times a [k, n] one.
struct MatrixProduct {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  bool transpose_a = false;  // It is stored as [k, m].
  bool transpose_b = false;  // It is stored as [n, k].
  bool conjugate = false;    // A transposed operand is conjugated too.
  Shape batch_a;             // The operands' leading dimensions, which broadcast to `batch`.
  Shape batch_b;
  Shape batch;

  Shape OutputShape() const { return batch + Shape{m, n}; }
  double flops() const {
    return 2 * static_cast<double>(OutputShape().size()) * static_cast<double>(k);
  }
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_MATMUL_H_

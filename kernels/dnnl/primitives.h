// Every call into oneDNN. Each function is given a validated float32 op whose output is declared
// and not empty, and returns no kernel if oneDNN has nothing better than its reference code for it.

#ifndef RUNNEL_KERNELS_DNNL_PRIMITIVES_H_
#define RUNNEL_KERNELS_DNNL_PRIMITIVES_H_

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "kernels/nn/window.h"

namespace runnel::internal {

// Whether the op goes to oneDNN: by the Session's setting, or with none, if oneDNN is faster.
bool UseOneDnn(const OpBuilder& op);
bool UseOneDnn(const OpBuilder& op, const Convolution& conv);

// These two take constant weights.
absl::StatusOr<Kernel> OneDnnConvolution(OpBuilder& op, const Convolution& conv);
absl::StatusOr<Kernel> OneDnnMatMul(OpBuilder& op, const MatrixProduct& product);

absl::StatusOr<Kernel> OneDnnPool(OpBuilder& op, const Window& window, bool maximum);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DNNL_PRIMITIVES_H_

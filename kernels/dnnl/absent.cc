// A build without oneDNN, in which Runnel's own kernels run everything.

#include "kernels/dnnl/primitives.h"

namespace runnel::internal {

bool UseOneDnn(const OpBuilder& /*op*/) { return false; }
bool UseOneDnn(const OpBuilder& /*op*/, const Convolution& /*conv*/) { return false; }
absl::StatusOr<Kernel> OneDnnConvolution(OpBuilder& /*op*/, const Convolution& /*conv*/) {
  return Kernel();
}
absl::StatusOr<Kernel> OneDnnMatMul(OpBuilder& /*op*/, const MatrixProduct& /*product*/) {
  return Kernel();
}
absl::StatusOr<Kernel> OneDnnPool(OpBuilder& /*op*/, const Window& /*window*/, bool /*maximum*/) {
  return Kernel();
}

}  // namespace runnel::internal

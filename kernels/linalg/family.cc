#include "kernels/op.h"

namespace runnel::internal {

OpTable DecompositionOps();
OpTable VectorOps();

std::vector<OpTable> LinalgFamily() { return {DecompositionOps(), VectorOps()}; }

}  // namespace runnel::internal

#include "kernels/op.h"

namespace runnel::internal {

OpTable ActivationOps();
OpTable ConvOps();
OpTable MatMulOps();
OpTable NormalizationOps();
OpTable PoolOps();
OpTable SoftmaxOps();

std::vector<OpTable> NnFamily() {
  return {ActivationOps(), ConvOps(), MatMulOps(), NormalizationOps(), PoolOps(), SoftmaxOps()};
}

}  // namespace runnel::internal

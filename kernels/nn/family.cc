#include "kernels/op.h"

namespace runnel::internal {

OpTable ActivationOps();
OpTable ConvOps();
OpTable EinsumOps();
OpTable LossOps();
OpTable MatMulOps();
OpTable NormalizationOps();
OpTable PatchOps();
OpTable PoolGradientOps();
OpTable PoolOps();
OpTable QuantizationOps();
OpTable SoftmaxOps();

std::vector<OpTable> NnFamily() {
  return {ActivationOps(), ConvOps(),          EinsumOps(), LossOps(),
          MatMulOps(),     NormalizationOps(), PatchOps(),  PoolGradientOps(),
          PoolOps(),       QuantizationOps(),  SoftmaxOps()};
}

}  // namespace runnel::internal

#include "kernels/op.h"

namespace runnel::internal {

OpTable ActivationOps();
OpTable EinsumOps();
OpTable LossOps();
OpTable NormalizationOps();
OpTable PatchOps();
OpTable PoolGradientOps();
OpTable QuantizationOps();

std::vector<OpTable> NnFamily() {
  return {ActivationOps(), EinsumOps(),       LossOps(),        NormalizationOps(),
          PatchOps(),      PoolGradientOps(), QuantizationOps()};
}

}  // namespace runnel::internal

#include "kernels/op.h"

namespace runnel::internal {

OpTable ActivationOps();
OpTable EinsumOps();
OpTable LossOps();
OpTable NormalizationOps();
OpTable PatchOps();
OpTable PoolGradientOps();
OpTable QuantizationOps();
OpTable QuantizeOps();
OpTable QuantizeAndDequantizeOps();
OpTable QuantizedArithmeticOps();
OpTable QuantizedLayerOps();
OpTable QuantizedProductOps();

std::vector<OpTable> NnFamily() {
  return {ActivationOps(),          EinsumOps(),         LossOps(),
          NormalizationOps(),       PatchOps(),          PoolGradientOps(),
          QuantizationOps(),        QuantizeOps(),       QuantizeAndDequantizeOps(),
          QuantizedArithmeticOps(), QuantizedLayerOps(), QuantizedProductOps()};
}

}  // namespace runnel::internal

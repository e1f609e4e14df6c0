#include "kernels/op.h"

namespace runnel::internal {

OpTable AttentionOps();
OpTable ConvOps();
OpTable MapOps();
OpTable MatMulOps();
OpTable PoolOps();
OpTable SoftmaxOps();
OpTable TunedReduceOps();

std::vector<OpTable> DenseFamily() {
  return {AttentionOps(), ConvOps(),    MapOps(),        MatMulOps(),
          PoolOps(),      SoftmaxOps(), TunedReduceOps()};
}

}  // namespace runnel::internal

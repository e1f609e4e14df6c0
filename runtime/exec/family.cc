#include "kernels/op.h"
#include "runtime/graph/sizes.h"

namespace runnel::internal {

OpTable ChainOps();
OpTable ControlFlowOps();

std::vector<OpTable> ExecutorFamily() { return {ChainOps(), ControlFlowOps(), SizesOps()}; }

}  // namespace runnel::internal

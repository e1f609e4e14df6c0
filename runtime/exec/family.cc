#include "kernels/op.h"

namespace runnel::internal {

OpTable ChainOps();
OpTable ControlFlowOps();

std::vector<OpTable> ExecutorFamily() { return {ChainOps(), ControlFlowOps()}; }

}  // namespace runnel::internal

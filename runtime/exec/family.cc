#include "kernels/op.h"

namespace runnel::internal {

OpTable ControlFlowOps();

std::vector<OpTable> ExecutorFamily() { return {ControlFlowOps()}; }

}  // namespace runnel::internal

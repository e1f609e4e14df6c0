#include "kernels/op.h"

namespace runnel::internal {

OpTable CheckpointOps();
OpTable DiagnosticOps();
OpTable TableOps();
OpTable UpdateOps();
OpTable VariableOps();

std::vector<OpTable> StateFamily() {
  return {CheckpointOps(), DiagnosticOps(), TableOps(), UpdateOps(), VariableOps()};
}

}  // namespace runnel::internal

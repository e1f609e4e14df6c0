#include "kernels/op.h"

namespace runnel::internal {

OpTable CheckpointOps();
OpTable DiagnosticOps();
OpTable ListReadOps();
OpTable ListWriteOps();
OpTable OptionalOps();
OpTable RandomOps();
OpTable TableOps();
OpTable UpdateOps();
OpTable VariableOps();

std::vector<OpTable> StateFamily() {
  return {CheckpointOps(), DiagnosticOps(), ListReadOps(), ListWriteOps(), OptionalOps(),
          RandomOps(),     TableOps(),      UpdateOps(),   VariableOps()};
}

}  // namespace runnel::internal

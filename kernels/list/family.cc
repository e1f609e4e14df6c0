#include "kernels/op.h"

namespace runnel::internal {

OpTable ListReadOps();
OpTable ListWriteOps();
OpTable OptionalOps();

std::vector<OpTable> ListFamily() { return {ListReadOps(), ListWriteOps(), OptionalOps()}; }

}  // namespace runnel::internal

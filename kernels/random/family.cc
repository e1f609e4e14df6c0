#include "kernels/op.h"

namespace runnel::internal {

OpTable RandomOps();

std::vector<OpTable> RandomFamily() { return {RandomOps()}; }

}  // namespace runnel::internal

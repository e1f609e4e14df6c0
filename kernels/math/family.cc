#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> MathFamily() { return {}; }

}  // namespace runnel::internal

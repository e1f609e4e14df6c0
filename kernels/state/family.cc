#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> StateFamily() { return {}; }

}  // namespace runnel::internal

#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> NnFamily() { return {}; }

}  // namespace runnel::internal

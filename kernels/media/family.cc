#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> MediaFamily() { return {}; }

}  // namespace runnel::internal

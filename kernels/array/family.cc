#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> ArrayFamily() { return {}; }

}  // namespace runnel::internal

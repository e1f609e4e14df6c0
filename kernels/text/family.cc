#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> TextFamily() { return {}; }

}  // namespace runnel::internal

#include "kernels/op.h"

namespace runnel::internal {

std::vector<OpTable> DenseFamily() { return {}; }

}  // namespace runnel::internal

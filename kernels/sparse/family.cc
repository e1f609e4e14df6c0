#include "kernels/op.h"

namespace runnel::internal {

OpTable BincountOps();
OpTable RaggedVariantOps();
OpTable SparseArithmeticOps();
OpTable SparseLayoutOps();

std::vector<OpTable> SparseFamily() {
  return {BincountOps(), RaggedVariantOps(), SparseArithmeticOps(), SparseLayoutOps()};
}

}  // namespace runnel::internal

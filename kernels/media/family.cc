#include "kernels/op.h"

namespace runnel::internal {

OpTable AudioOps();
OpTable ResizeOps();
OpTable SpectralOps();
OpTable SuppressionOps();
OpTable WavOps();

std::vector<OpTable> MediaFamily() {
  return {AudioOps(), ResizeOps(), SpectralOps(), SuppressionOps(), WavOps()};
}

}  // namespace runnel::internal

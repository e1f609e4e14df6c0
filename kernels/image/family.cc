#include "kernels/op.h"

namespace runnel::internal {

OpTable BoxOps();
OpTable ColourOps();
OpTable MorphologyOps();
OpTable ResampleOps();
OpTable WarpOps();

std::vector<OpTable> ImageFamily() {
  return {BoxOps(), ColourOps(), MorphologyOps(), ResampleOps(), WarpOps()};
}

}  // namespace runnel::internal

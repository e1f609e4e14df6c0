#include "kernels/op.h"

namespace runnel::internal {

OpTable GatherOps();
OpTable JoinOps();
OpTable PadOps();
OpTable PermuteOps();
OpTable RepeatOps();
OpTable ScatterOps();
OpTable ShapeOps();
OpTable SliceOps();

std::vector<OpTable> ArrayFamily() {
  return {GatherOps(), JoinOps(),    PadOps(),   PermuteOps(),
          RepeatOps(), ScatterOps(), ShapeOps(), SliceOps()};
}

}  // namespace runnel::internal

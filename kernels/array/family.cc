#include "kernels/op.h"

namespace runnel::internal {

OpTable DynamicSliceOps();
OpTable GatherOps();
OpTable JoinOps();
OpTable MatrixOps();
OpTable PadOps();
OpTable PermuteOps();
OpTable RaggedOps();
OpTable RepeatOps();
OpTable ScatterOps();
OpTable ShapeOps();
OpTable SliceOps();
OpTable SparseOps();

std::vector<OpTable> ArrayFamily() {
  return {DynamicSliceOps(), GatherOps(), JoinOps(),    MatrixOps(), PadOps(),   PermuteOps(),
          RaggedOps(),       RepeatOps(), ScatterOps(), ShapeOps(),  SliceOps(), SparseOps()};
}

}  // namespace runnel::internal

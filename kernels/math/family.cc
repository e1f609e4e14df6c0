#include "kernels/op.h"

namespace runnel::internal {

OpTable BinaryOps();
OpTable CastOps();
OpTable LogicOps();
OpTable ReductionOps();
OpTable SearchOps();
OpTable SegmentOps();
OpTable SequenceOps();
OpTable UnaryOps();
OpTable UniqueOps();
OpTable VectorizedOps();

std::vector<OpTable> MathFamily() {
  return {BinaryOps(),  CastOps(),     LogicOps(), ReductionOps(), SearchOps(),
          SegmentOps(), SequenceOps(), UnaryOps(), UniqueOps(),    VectorizedOps()};
}

}  // namespace runnel::internal

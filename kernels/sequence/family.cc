#include "kernels/op.h"

namespace runnel::internal {

OpTable CtcOps();
OpTable RecurrentOps();

std::vector<OpTable> SequenceFamily() { return {CtcOps(), RecurrentOps()}; }

}  // namespace runnel::internal

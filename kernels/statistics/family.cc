#include "kernels/op.h"

namespace runnel::internal {

OpTable OrderOps();
OpTable SamplingOps();
OpTable SpecialFunctionOps();

std::vector<OpTable> StatisticsFamily() {
  return {OrderOps(), SamplingOps(), SpecialFunctionOps()};
}

}  // namespace runnel::internal

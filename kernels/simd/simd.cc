#include "kernels/simd/simd.h"

#include "core/cpu.h"

namespace runnel::internal {

const SimdTable& Simd() {
  static const SimdTable& best = Simd(BestIsa());
  return best;
}

}  // namespace runnel::internal

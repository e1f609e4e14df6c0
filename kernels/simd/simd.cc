#include "kernels/simd/simd.h"

#include "core/cpu.h"

namespace runnel::internal {

// clang-format off
namespace sse42 { extern const SimdTable kTable; }
namespace avx2 { extern const SimdTable kTable; }
namespace avx512 { extern const SimdTable kTable; }
// clang-format on

const SimdTable& Simd(Isa isa) {
  if (isa >= Isa::kAvx512) return avx512::kTable;
  return isa == Isa::kAvx2 ? avx2::kTable : sse42::kTable;
}

const SimdTable& Simd() {
  static const SimdTable& best = Simd(BestIsa());
  return best;
}

}  // namespace runnel::internal

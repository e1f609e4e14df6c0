// The leaf loops for each instruction set of x86-64.

#include "core/cpu_x86.h"
#include "kernels/simd/narrow.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

#define RUNNEL_TABLES(isa)                    \
  namespace isa {                             \
  extern const SimdTable kTable;              \
  extern const NarrowKernel kWidenedBFloat16; \
  extern const NarrowKernel kWidenedInt8;     \
  }

RUNNEL_TABLES(sse42)
RUNNEL_TABLES(avx2)
RUNNEL_TABLES(avx512)

namespace avx512 {
extern const NarrowKernel kVectorBFloat16;
extern const NarrowKernel kVectorInt8;
extern const NarrowKernel kMatrixBFloat16;
extern const NarrowKernel kMatrixInt8;
}  // namespace avx512

const SimdTable& Simd(Isa isa) {
  if (isa >= Isa::kAvx512) return avx512::kTable;
  return isa == Isa::kAvx2 ? avx2::kTable : sse42::kTable;
}

const NarrowKernel& BFloat16Kernel(Isa isa) {
  static constexpr const NarrowKernel* kByIsa[] = {
      &sse42::kWidenedBFloat16,  &avx2::kWidenedBFloat16,  &avx512::kWidenedBFloat16,
      &avx512::kWidenedBFloat16, &avx512::kVectorBFloat16, &avx512::kMatrixBFloat16};
  return *kByIsa[static_cast<int>(isa)];
}

const NarrowKernel& Int8Kernel(Isa isa) {
  static constexpr const NarrowKernel* kByIsa[] = {&sse42::kWidenedInt8,  &avx2::kWidenedInt8,
                                                   &avx512::kWidenedInt8, &avx512::kVectorInt8,
                                                   &avx512::kVectorInt8,  &avx512::kMatrixInt8};
  return *kByIsa[static_cast<int>(isa)];
}

}  // namespace runnel::internal

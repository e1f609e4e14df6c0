// The leaf loops for each instruction set of Arm64.

#include "core/cpu_arm.h"
#include "kernels/simd/narrow.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

namespace neon {
extern const SimdTable kTable;
extern const NarrowKernel kWidenedBFloat16;
extern const NarrowKernel kWidenedInt8;
extern const NarrowKernel kVectorBFloat16;
extern const NarrowKernel kVectorInt8;
}  // namespace neon

const SimdTable& Simd(Isa /*isa*/) { return neon::kTable; }

const NarrowKernel& BFloat16Kernel(Isa isa) {
  return isa >= Isa::kNeonBf16 ? neon::kVectorBFloat16 : neon::kWidenedBFloat16;
}

const NarrowKernel& Int8Kernel(Isa isa) {
  return isa >= Isa::kNeonDot ? neon::kVectorInt8 : neon::kWidenedInt8;
}

}  // namespace runnel::internal

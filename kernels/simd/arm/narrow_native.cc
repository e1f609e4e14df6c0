// The dot products of int8 and of bfloat16. They are written as assembly, so that the compiler can
// use none of them elsewhere in a copy that any Arm64 runs.

#include "kernels/simd/narrow_native.h"

// Lets the assembler, and not the compiler, know of them.
#define RUNNEL_EXTENDED ".arch armv8.2-a+dotprod+bf16; "

namespace runnel::internal::RUNNEL_ISA {
namespace {

struct Instructions {
  RUNNEL_INLINE static Halves Round(Vec x) {
    Halves rounded;
    asm(RUNNEL_EXTENDED "bfcvtn %0.4h, %1.4s" : "=w"(rounded) : "w"(x));
    return rounded;
  }

  RUNNEL_INLINE static void AddBytes(Words& sum, Words a, Words b) {
    asm(RUNNEL_EXTENDED "sdot %0.4s, %2.16b, %1.4b[0]" : "+w"(sum) : "w"(a[0]), "w"(b));
  }

  RUNNEL_INLINE static void AddPairs(Words& sum, Words a, Words b) {
    asm(RUNNEL_EXTENDED "bfdot %0.4s, %2.8h, %1.2h[0]" : "+w"(sum) : "w"(a[0]), "w"(b));
  }
};

using Kernels = NativeKernels<Instructions>;

}  // namespace

extern const NarrowKernel kVectorBFloat16 = Kernels::kVectorBFloat16;
extern const NarrowKernel kVectorInt8 = Kernels::kVectorInt8;

}  // namespace runnel::internal::RUNNEL_ISA

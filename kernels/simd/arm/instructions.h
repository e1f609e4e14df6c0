// What vec.h asks of a processor, in the NEON that every Arm64 has.

#ifndef RUNNEL_KERNELS_SIMD_ARM_INSTRUCTIONS_H_
#define RUNNEL_KERNELS_SIMD_ARM_INSTRUCTIONS_H_

#include <arm_neon.h>

#include <cstdint>

#include "kernels/simd/inline.h"

namespace runnel::internal::RUNNEL_ISA {

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 32;
// Not measured: the peak of two multiply-add units at 2.5 GHz.
inline constexpr double kGemmRate = 40;

// Eigen's functions know a vector only by NEON's name for it.
using Vec = float32x4_t;
using Mask = int32_t __attribute__((vector_size(sizeof(Vec))));
using UnalignedVec = float __attribute__((vector_size(sizeof(Vec)), aligned(4)));

// With the intrinsic, GCC rotates the sums of an unrolled loop through the registers.
RUNNEL_INLINE void MultiplyAdd(Vec& sum, Vec a, Vec b) {
  asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
}

// It reads one lane, so `a` is loaded as a scalar and never spread.
RUNNEL_INLINE void AddScaled(Vec& sum, Vec a, Vec b) {
  asm("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(sum) : "w"(a[0]), "w"(b));
}

RUNNEL_INLINE Vec CycleFour(const float* from) { return vld1q_f32(from); }

RUNNEL_INLINE uint64_t NonZeroLanes(Vec x) {
  return vaddvq_u32(vbicq_u32(uint32x4_t{1, 2, 4, 8}, vceqzq_f32(x)));
}

// NEON's own maximum and minimum treat both operands alike.
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return a > b ? a : b; }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return a < b ? a : b; }

RUNNEL_INLINE Vec LoadFirst(const float* from, int64_t count) {
  return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
}

RUNNEL_INLINE void StoreFirst(float* to, int64_t count, Vec x) {
  if (count == kLanes) {
    vst1q_f32(to, x);
    return;
  }
  float32x2_t rest = vget_low_f32(x);
  if ((count & 2) != 0) {
    vst1_f32(to, rest);
    rest = vget_high_f32(x);
    to += 2;
  }
  if ((count & 1) != 0) *to = rest[0];
}

// A dot product of unsigned bytes with signed ones came years after SDOT.
using DotByte = int8_t;

template <class T>
RUNNEL_INLINE void StoreLowBits(T* to, Mask x) {
  const int16x4_t shorts = vmovn_s32(x & 0xFF);
  if constexpr (sizeof(T) == 1) {
    const int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    __builtin_memcpy(to, &bytes, kLanes);
  } else {
    __builtin_memcpy(to, &shorts, sizeof(shorts));
  }
}

// The first byte of all four lanes, and then the second.
template <int kHalf>
RUNNEL_INLINE Mask WidenBytes(Mask b) {
  constexpr uint8x8_t kOrder = {0, 4, 8, 12, 1, 5, 9, 13};
  const int8x8_t bytes = vqtbl1_s8(vreinterpretq_s8_s32(b), kOrder + uint8_t{2 * kHalf});
  return vreinterpretq_s32_s16(vmovl_s8(bytes));
}

RUNNEL_INLINE void AddShortProducts(Mask& sum, Mask a, Mask b) {
  // "x" is the half of the registers whose 16-bit lanes an instruction can name.
  asm("smlal %0.4s, %2.4h, %1.h[0]; smlal2 %0.4s, %2.8h, %1.h[1]" : "+&w"(sum) : "x"(a[0]), "w"(b));
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_ARM_INSTRUCTIONS_H_

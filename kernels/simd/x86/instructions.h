// What vec.h asks of a processor, in SSE4.2, AVX2 or AVX-512.
//
// Counts are passed by reference: by value, GCC 12 lays the loops out differently.

#ifndef RUNNEL_KERNELS_SIMD_X86_INSTRUCTIONS_H_
#define RUNNEL_KERNELS_SIMD_X86_INSTRUCTIONS_H_

#include <immintrin.h>

#include <cstdint>
#include <utility>

#include "kernels/simd/inline.h"

namespace runnel::internal::RUNNEL_ISA {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;
// The widest vectors gain less, since they lower the clock or are run in halves.
inline constexpr double kGemmRate = 100;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;
inline constexpr double kGemmRate = 80;
#else
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr double kGemmRate = 40;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Mask = int32_t __attribute__((vector_size(4 * kLanes)));
using UnalignedVec = float __attribute__((vector_size(4 * kLanes), aligned(4)));

// Left to itself, GCC rotates the sums of an unrolled loop through the registers, and spills some.
RUNNEL_INLINE void MultiplyAdd(Vec& sum, Vec a, Vec b) {
#if defined(__FMA__)
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum += a * b;
#endif
}

RUNNEL_INLINE void AddScaled(Vec& sum, Vec a, Vec b) { MultiplyAdd(sum, a, b); }

#if defined(__AVX512F__)

RUNNEL_INLINE Vec CycleFour(const float* from) {
  return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
}
RUNNEL_INLINE uint64_t NonZeroLanes(Vec x) { return _mm512_cmpneq_ps_mask(x, Vec{}); }
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm512_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm512_min_ps(a, b); }

RUNNEL_INLINE Vec LoadFirst(const float* from, const int64_t& count) {
  return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}

#elif defined(__AVX2__)

RUNNEL_INLINE Vec CycleFour(const float* from) {
  return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
}
RUNNEL_INLINE uint64_t NonZeroLanes(Vec x) {
  return _mm256_movemask_ps(reinterpret_cast<Vec>(x != 0));
}
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm256_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm256_min_ps(a, b); }

RUNNEL_INLINE Vec LoadFirst(const float* from, const int64_t& count) {
  Mask index = {};
  RUNNEL_UNROLL for (int lane = 0; lane < kLanes; ++lane) index[lane] = lane;
  const Mask wanted = index < static_cast<int32_t>(count);
  return _mm256_maskload_ps(from, reinterpret_cast<__m256i>(wanted));
}

#else

RUNNEL_INLINE Vec CycleFour(const float* from) { return _mm_loadu_ps(from); }
RUNNEL_INLINE uint64_t NonZeroLanes(Vec x) {
  return _mm_movemask_ps(reinterpret_cast<Vec>(x != 0));
}
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm_min_ps(a, b); }

RUNNEL_INLINE Vec LoadFirst(const float* from, const int64_t& count) {
  return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
}

#endif

RUNNEL_INLINE void StoreFirst(float* to, const int64_t& count, Vec x) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1U << count) - 1, x);
#else
  // AVX2's masked store takes some 20 cycles on AMD processors.
  if (count == kLanes) {
    *reinterpret_cast<UnalignedVec*>(to) = x;
    return;
  }
  __m128 rest = {x[0], x[1], x[2], x[3]};
#if defined(__AVX2__)
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(x, 1);
    to += 4;
  }
#endif
  if ((count & 2) != 0) {
    to[0] = rest[0];
    to[1] = rest[1];
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) *to = rest[0];
#endif
}

using DotByte = uint8_t;

// GCC 12 would take the lanes one by one.
template <class T>
RUNNEL_INLINE void StoreLowBits(T* to, Mask x) {
  constexpr bool kBytes = sizeof(T) == 1;
#if defined(__AVX512F__)
  const auto lanes = reinterpret_cast<__m512i>(x);
  if constexpr (kBytes) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtepi32_epi8(lanes));
  } else {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_cvtepi32_epi16(lanes));
  }
#else
  __m128i halves[2] = {};
  const Mask low = x & 0xFF;
  __builtin_memcpy(halves, &low, sizeof(low));
  __m128i packed = _mm_packs_epi32(halves[0], halves[1]);
  if constexpr (kBytes) packed = _mm_packus_epi16(packed, packed);
  __builtin_memcpy(to, &packed, kLanes * sizeof(T));
#endif
}

template <int kHalf>
RUNNEL_INLINE Mask WidenBytes(Mask b) {
  using Bytes = int8_t __attribute__((vector_size(sizeof(Mask))));
  using Shorts = int16_t __attribute__((vector_size(sizeof(Mask))));
  const auto bytes = reinterpret_cast<Bytes>(b);
  const Bytes doubled = [&]<int... kByte>(std::integer_sequence<int, kByte...>) RUNNEL_ALWAYS {
    return __builtin_shufflevector(bytes, bytes, (kByte / 4 * 4 + 2 * kHalf + kByte / 2 % 2)...);
  }(std::make_integer_sequence<int, sizeof(Bytes)>());
  return reinterpret_cast<Mask>(reinterpret_cast<Shorts>(doubled) >> 8);
}

RUNNEL_INLINE void AddShortProducts(Mask& sum, Mask a, Mask b) {
#if defined(__AVX2__)
  Mask products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
#else
  sum += reinterpret_cast<Mask>(
      _mm_madd_epi16(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b)));
#endif
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_X86_INSTRUCTIONS_H_

// The widest vector of floats that this copy of the leaf loops is compiled for.

#ifndef RUNNEL_KERNELS_SIMD_VEC_H_
#define RUNNEL_KERNELS_SIMD_VEC_H_

#include <immintrin.h>

#include <cstdint>
#include <utility>

#include "kernels/simd/simd.h"

#define RUNNEL_INLINE [[gnu::always_inline]] inline
#define RUNNEL_ALWAYS __attribute__((always_inline))  // For lambdas.
#define RUNNEL_UNROLL _Pragma("GCC unroll 16")

namespace runnel::internal::RUNNEL_ISA {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;
#else
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Mask = int32_t __attribute__((vector_size(4 * kLanes)));
using UnalignedVec = float __attribute__((vector_size(4 * kLanes), aligned(4)));

inline constexpr float kInfinity = __builtin_inff();

RUNNEL_INLINE int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }
RUNNEL_INLINE int64_t Most(int64_t a, int64_t b) { return a > b ? a : b; }

RUNNEL_INLINE Vec Splat(float value) { return value - Vec{}; }

// Calls `body(0)` to `body(kCount - 1)`. Unlike RUNNEL_UNROLL, it is unrolled early enough for an
// array of vectors that it indexes to live in registers.
template <int kCount, class Body>
RUNNEL_INLINE void Repeat(Body body) {
  if constexpr (kCount > 0) {
    Repeat<kCount - 1>(body);
    body(kCount - 1);
  }
}

// Hides a value from the optimiser. It would work out every address of a tile ahead of the loops,
// and keep them on the stack, which in a shallow product costs as much as the arithmetic.
template <class T>
RUNNEL_INLINE T Opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// sum += a * b, with `sum` staying in its register. Left to itself, GCC rotates the sums of an
// unrolled loop through the registers, and spills some.
RUNNEL_INLINE void MultiplyAdd(Vec& sum, Vec a, Vec b) {
#if defined(__FMA__)
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum += a * b;
#endif
}

// The kCount floats at `from`, 2 or 4, again and again.
template <int kCount>
RUNNEL_INLINE Vec Cycle(const float* from) {
  if constexpr (kCount == 2) {
    using Pairs = int64_t __attribute__((vector_size(sizeof(Vec))));
    int64_t pair = 0;
    __builtin_memcpy(&pair, from, sizeof(pair));
    return reinterpret_cast<Vec>(pair + Pairs{});
  }
#if defined(__AVX512F__)
  return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
#elif defined(__AVX2__)
  return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
#else
  return _mm_loadu_ps(from);
#endif
}

RUNNEL_INLINE Mask LaneNumbers() {
  Mask index = {};
  RUNNEL_UNROLL for (int lane = 0; lane < kLanes; ++lane) index[lane] = lane;
  return index;
}

// Each lane of the result is lane `kSource(lane)` of `a` followed by `b`.
template <auto kSource>
RUNNEL_INLINE Vec Shuffle(Vec a, Vec b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) RUNNEL_ALWAYS {
    return __builtin_shufflevector(a, b, kSource(kLane)...);
  }(std::make_integer_sequence<int, kLanes>());
}

// a[0], b[0], a[1], b[1] and so on, from the first halves or from the second.
template <int kHalf = 0>
RUNNEL_INLINE Vec Zip(Vec a, Vec b) {
  return Shuffle<[](int lane) { return (kHalf * kLanes + lane) / 2 + lane % 2 * kLanes; }>(a, b);
}

// True in the first `count` lanes.
RUNNEL_INLINE Mask FirstLanes(int64_t count) { return LaneNumbers() < static_cast<int32_t>(count); }

// A bit for each lane. NaN is not zero.
RUNNEL_INLINE uint64_t NonZeroLanes(Vec x) {
#if defined(__AVX512F__)
  return _mm512_cmpneq_ps_mask(x, Vec{});
#elif defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<Vec>(x != 0));
#else
  return _mm_movemask_ps(reinterpret_cast<Vec>(x != 0));
#endif
}

// Accesses whole vectors.
struct Whole {
  RUNNEL_INLINE Vec Load(const float* from) const {
    return *reinterpret_cast<const UnalignedVec*>(from);
  }
  RUNNEL_INLINE void Store(float* to, Vec value) const {
    *reinterpret_cast<UnalignedVec*>(to) = value;
  }
  RUNNEL_INLINE Vec Or(Vec value, Vec /*filler*/) const { return value; }
};

// Accesses the first `count` lanes, and touches no memory past them. The rest load as zero.
struct Part {
  int64_t count;

#if defined(__AVX512F__)
  RUNNEL_INLINE Vec Load(const float* from) const {
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
  }
  RUNNEL_INLINE void Store(float* to, Vec value) const {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, value);
  }
#else
  RUNNEL_INLINE Vec Load(const float* from) const {
#if defined(__AVX2__)
    return _mm256_maskload_ps(from, reinterpret_cast<__m256i>(FirstLanes(count)));
#else
    return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
#endif
  }

  // AVX2's masked store takes some 20 cycles on AMD processors.
  RUNNEL_INLINE void Store(float* to, Vec value) const {
    if (count == kLanes) {
      Whole().Store(to, value);
      return;
    }
    __m128 rest = {value[0], value[1], value[2], value[3]};
#if defined(__AVX2__)
    if ((count & 4) != 0) {
      _mm_storeu_ps(to, rest);
      rest = _mm256_extractf128_ps(value, 1);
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
  }
#endif

  // `value`, with `filler` in the other lanes.
  RUNNEL_INLINE Vec Or(Vec value, Vec filler) const { return FirstLanes(count) ? value : filler; }
};

RUNNEL_INLINE Vec Load(const float* from) { return Whole().Load(from); }
RUNNEL_INLINE void Store(float* to, Vec value) { Whole().Store(to, value); }

// Calls `body(i, access)` for each vector of [0, count), where `access` is Whole or Part.
template <class Body>
RUNNEL_INLINE void ForEachVec(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole());
  if (i < count) body(i, Part{count - i});
}

// Each gives `b` if either is NaN, in one instruction.
#if defined(__AVX512F__)
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm512_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm512_min_ps(a, b); }
#elif defined(__AVX2__)
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm256_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm256_min_ps(a, b); }
#else
RUNNEL_INLINE Vec FastMax(Vec a, Vec b) { return _mm_max_ps(a, b); }
RUNNEL_INLINE Vec FastMin(Vec a, Vec b) { return _mm_min_ps(a, b); }
#endif

// Each gives NaN if either is NaN.
// NOLINTBEGIN(misc-redundant-expression)
RUNNEL_INLINE Vec Max(Vec a, Vec b) { return a != a ? a : FastMax(a, b); }
RUNNEL_INLINE Vec Min(Vec a, Vec b) { return a != a ? a : FastMin(a, b); }
// NOLINTEND(misc-redundant-expression)

RUNNEL_INLINE Vec Clamp(Vec value, Vec low, Vec high) { return FastMin(high, FastMax(low, value)); }

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_VEC_H_

// The widest vector of floats that this copy of the leaf loops is compiled for. Most of the loops
// are in GCC's portable vector arithmetic. For the rest, each kind of processor supplies:
//
//   kLanes, kRegisters            The floats in a vector, and the vectors that registers hold.
//   kGemmRate                     See SimdTable::gemm_rate.
//   Vec, Mask, UnalignedVec       Vectors of floats, of int32, and of floats at any address.
//   MultiplyAdd(sum, a, b)        sum += a * b, with `sum` staying in its register.
//   AddScaled(sum, a, b)          The same, for an `a` whose lanes are all alike.
//   CycleFour(from)               Four floats, again and again.
//   NonZeroLanes(x)               A bit for each lane. NaN is not zero.
//   LoadFirst(from, count)        These two touch no memory past `count` floats, of which there is
//   StoreFirst(to, count, x)      at least one. The other lanes load as zero.
//   FastMax(a, b), FastMin(a, b)  Each gives `b` if either is NaN.
//
// And for the narrow products:
//
//   DotByte                       The type of A's bytes in a dot product with B's signed ones.
//   StoreLowBits(to, x)           Writes the low byte of each lane as one integer of 8 or 16 bits.
//   WidenBytes<half>(b)           Two bytes of each lane as int16, for AddShortProducts().
//   AddShortProducts(sum, a, b)   Adds the products of those and the two int16 in each lane of
//                                 `a`, whose lanes are all alike.

#ifndef RUNNEL_KERNELS_SIMD_VEC_H_
#define RUNNEL_KERNELS_SIMD_VEC_H_

#include <cstdint>
#include <utility>

#include "kernels/simd/inline.h"  // IWYU pragma: export
#include "kernels/simd/simd.h"

#if defined(__x86_64__)
#include "kernels/simd/x86/instructions.h"  // IWYU pragma: export
#elif defined(__aarch64__)
#include "kernels/simd/arm/instructions.h"  // IWYU pragma: export
#endif

namespace runnel::internal::RUNNEL_ISA {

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

// The kCount floats at `from`, 2 or 4, again and again.
template <int kCount>
RUNNEL_INLINE Vec Cycle(const float* from) {
  if constexpr (kCount == 2) {
    using Pairs = int64_t __attribute__((vector_size(sizeof(Vec))));
    int64_t pair = 0;
    __builtin_memcpy(&pair, from, sizeof(pair));
    return reinterpret_cast<Vec>(pair + Pairs{});
  }
  return CycleFour(from);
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

  RUNNEL_INLINE Vec Load(const float* from) const { return LoadFirst(from, count); }
  RUNNEL_INLINE void Store(float* to, Vec value) const { StoreFirst(to, count, value); }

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

// Each gives NaN if either is NaN.
// NOLINTBEGIN(misc-redundant-expression)
RUNNEL_INLINE Vec Max(Vec a, Vec b) { return a != a ? a : FastMax(a, b); }
RUNNEL_INLINE Vec Min(Vec a, Vec b) { return a != a ? a : FastMin(a, b); }
// NOLINTEND(misc-redundant-expression)

RUNNEL_INLINE Vec Clamp(Vec value, Vec low, Vec high) { return FastMin(high, FastMax(low, value)); }

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_VEC_H_

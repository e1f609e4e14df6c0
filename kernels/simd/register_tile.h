// What the matrix products of all types share: a tile of sums that stays in registers.

#ifndef RUNNEL_KERNELS_SIMD_REGISTER_TILE_H_
#define RUNNEL_KERNELS_SIMD_REGISTER_TILE_H_

#include "kernels/simd/leaves.h"  // IWYU pragma: export

namespace runnel::internal::RUNNEL_ISA {

inline constexpr int kMaxSums = kRegisters * 3 / 4;

// The most vectors of sums for each of `rows` that fit the registers: fewer rows take several
// panels at once, to keep as many sums in flight.
constexpr int WidestTile(int rows) {
  int vectors = 8;
  while (rows * vectors > kMaxSums) vectors /= 2;
  return vectors;
}

// Calls `add(sums[r][v], factor(r), column(v))` for each sum. The shorter side is held in registers
// while the other passes through one, since there is no room for more.
template <class V, int kRows, int kVectors>
RUNNEL_INLINE void ForEachProduct(V (&sums)[kRows][kVectors], auto factor, auto column, auto add) {
  constexpr bool kHoldsRows = kRows < kVectors;
  constexpr int kHeld = kHoldsRows ? kRows : kVectors;
  V held[kHeld];
  Repeat<kHeld>([&](int i) RUNNEL_ALWAYS { held[i] = kHoldsRows ? factor(i) : column(i); });
  Repeat<kRows * kVectors / kHeld>([&](int j) RUNNEL_ALWAYS {
    const V passing = kHoldsRows ? column(j) : factor(j);
    Repeat<kHeld>([&](int i) RUNNEL_ALWAYS {
      kHoldsRows ? add(sums[i][j], held[i], passing) : add(sums[j][i], passing, held[i]);
    });
  });
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_REGISTER_TILE_H_

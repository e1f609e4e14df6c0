// The narrow product in a matrix unit, which has eight tiles of 16 rows of 16 words. It is given a
// Unit, which is in use for as long as it lives, and has:
//
//   Zero<tile>(), Load<tile>(words, stride), Store<tile>(words, stride)
//   Add<sums, a, b>()   Adds the product of two tiles to a third.
//   kRows               Of a tile.
//   kFinish             FinishFloats or FinishUnits.

#ifndef RUNNEL_KERNELS_SIMD_MATRIX_TILES_H_
#define RUNNEL_KERNELS_SIMD_MATRIX_TILES_H_

#include "kernels/simd/narrow_leaves.h"

namespace runnel::internal::RUNNEL_ISA {

// Up to 32 rows of one panel, or 16 unless kBothHalves. The sums are in tiles 0 to 3, A is in 4 and
// 5, and B in 6 and 7. Each step prefetches `lines` lines at `ahead`.
template <bool kBothHalves, class Unit>
RUNNEL_INLINE void MatrixSums(Unit& unit, const NarrowBlock& block, int64_t row, int64_t column,
                              const int32_t*& ahead, int64_t lines) {
  const int64_t stride = block.a.stride;
  const int32_t* a = block.a.words + row * stride;
  const int32_t* b = block.b + column / kPanelWidth * block.panel_size;
  unit.template Zero<0>();
  unit.template Zero<1>();
  if constexpr (kBothHalves) {
    unit.template Zero<2>();
    unit.template Zero<3>();
  }
  for (int64_t k = 0; k < block.words; k += kLanes, a += kLanes, b += kLanes * kPanelWidth) {
    unit.template Load<4>(a, stride);
    unit.template Load<6>(b, kPanelWidth);
    unit.template Add<0, 4, 6>();
    unit.template Load<7>(b + kLanes, kPanelWidth);
    unit.template Add<1, 4, 7>();
    if constexpr (kBothHalves) {
      unit.template Load<5>(a + kLanes * stride, stride);
      unit.template Add<2, 5, 6>();
      unit.template Add<3, 5, 7>();
    }
    for (int64_t line = 0; line < lines; ++line, ahead += kLanes) __builtin_prefetch(ahead, 0, 2);
  }
  Words sums[2 * kPanelWidth];
  auto* const words = reinterpret_cast<int32_t*>(sums);
  unit.template Store<0>(words, kPanelWidth);
  unit.template Store<1>(words + kLanes, kPanelWidth);
  if constexpr (kBothHalves) {
    unit.template Store<2>(words + kLanes * kPanelWidth, kPanelWidth);
    unit.template Store<3>(words + kLanes * kPanelWidth + kLanes, kPanelWidth);
  }
  const auto rows = static_cast<int>(Least(2 * kLanes, block.a.count - row));
  Unit::kFinish(block, {row, column, rows, 2}, sums);
}

// A panel stays in L1 while the rows pass it.
template <class Unit>
void MultiplyInTiles(const NarrowBlock& block) {
  static_assert(kLanes == Unit::kRows);
  constexpr int64_t kRows = 2 * kLanes;
  const int64_t strips = (block.a.count + kRows - 1) / kRows;
  const int64_t lines = (2 * kLanes + strips - 1) / strips;
  Unit unit;
  for (int64_t column = 0; column < block.columns; column += kPanelWidth) {
    const int32_t* ahead = block.next_b + column / kPanelWidth * block.panel_size;
    for (int64_t row = 0; row < block.a.count; row += kRows) {
      if (block.a.count - row > kLanes) {
        MatrixSums<true>(unit, block, row, column, ahead, lines);
      } else {
        MatrixSums<false>(unit, block, row, column, ahead, lines);
      }
    }
  }
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_MATRIX_TILES_H_

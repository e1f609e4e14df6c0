// The narrow product in vector registers. It is given a Dot, which has:
//
//   kParts             The words of A that meet each word of B.
//   Part(b, part)      What meets word `part` of those.
//   Add(sum, a, b)     Adds their products to `sum`.
//   kFinish            FinishFloats or FinishUnits.

#ifndef RUNNEL_KERNELS_SIMD_NARROW_TILES_H_
#define RUNNEL_KERNELS_SIMD_NARROW_TILES_H_

#include "kernels/simd/narrow_leaves.h"
#include "kernels/simd/register_tile.h"

namespace runnel::internal::RUNNEL_ISA {

// The next block of B is prefetched in order, at a pace that covers it while this one is used.
struct Lookahead {
  static constexpr int kLineBytes = 64;

  const char* at;
  int64_t pace;  // Bytes for each panel and each row of words.
};

template <class Dot, int kRows, int kVectors>
RUNNEL_INLINE void NarrowSums(const NarrowBlock& block, int64_t row, int64_t column,
                              Lookahead& lookahead) {
  constexpr int kPanels = kVectors / 2;
  constexpr int kLines = kVectors * sizeof(Words) / Lookahead::kLineBytes;
  const int64_t panel_size = block.panel_size;
  const int32_t* b = block.b + static_cast<uint64_t>(column) / kPanelWidth * panel_size;
  const int32_t* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a.words + (row + r) * block.a.stride; });
  const char* ahead = lookahead.at;
  const int64_t pace = lookahead.pace * kPanels;
  Words sums[kRows][kVectors] = {};
  for (int64_t k = 0, end = block.words * Dot::kParts; k < end; k += Dot::kParts) {
    __builtin_prefetch(ahead, 0, 2);
    if (kLines > 1 && pace > Lookahead::kLineBytes) {
      for (int line = 1; line < kLines; ++line)
        __builtin_prefetch(ahead + line * Lookahead::kLineBytes, 0, 2);
    }
    Repeat<Dot::kParts>([&](int part) RUNNEL_ALWAYS {
      const auto factor = [&](int r) RUNNEL_ALWAYS { return a[r][k + part] + Words{}; };
      const auto weights = [&](int v) RUNNEL_ALWAYS {
        const int32_t* const at = b + v / 2 * panel_size + v % 2 * kLanes;
        return Dot::Part(*reinterpret_cast<const Words*>(at), part);
      };
      ForEachProduct(sums, factor, weights,
                     [](Words& sum, Words x, Words w) RUNNEL_ALWAYS { Dot::Add(sum, x, w); });
      b = Opaque(b);  // Otherwise the words are kept for the next part, and sums are spilled.
    });
    b += kPanelWidth;
    ahead += pace;
  }
  lookahead.at = ahead;
  Words stored[kRows * kVectors];
  Repeat<kRows * kVectors>([&](int i)
                               RUNNEL_ALWAYS { stored[i] = sums[i / kVectors][i % kVectors]; });
  Dot::kFinish(block, {row, column, kRows, kVectors}, stored);
}

// All the columns of kRows rows, from `column` on.
template <class Dot, int kRows, int kVectors = WidestTile(kRows)>
void NarrowStrip(const NarrowBlock& block, int64_t row, int64_t column, Lookahead& lookahead) {
  for (; block.columns - column > (kVectors - 2) * kLanes; column += kVectors * kLanes)
    NarrowSums<Dot, kRows, kVectors>(block, row, column, lookahead);
  if constexpr (kVectors > 2) {
    if (column < block.columns)
      NarrowStrip<Dot, kRows, kVectors / 2>(block, row, column, lookahead);
  }
}

template <class Dot>
void MultiplyInVectors(const NarrowBlock& block) {
  static constexpr decltype(&NarrowStrip<Dot, 1>) kStrips[] = {
      NarrowStrip<Dot, 1>, NarrowStrip<Dot, 2>, NarrowStrip<Dot, 3>,
      NarrowStrip<Dot, 4>, NarrowStrip<Dot, 5>, NarrowStrip<Dot, kTileRows>};
  // Rows are dealt out evenly, since a tile of five runs at full speed and a tile of one does not.
  const auto rows = static_cast<uint32_t>(block.a.count);
  const uint32_t strips = (rows + kTileRows - 1) / kTileRows;
  Lookahead lookahead{reinterpret_cast<const char*>(block.next_b),
                      static_cast<int64_t>((2 * sizeof(Words) + strips - 1) / strips)};
  for (uint32_t strip = 0, row = 0; strip < strips; ++strip) {
    const uint32_t count = rows / strips + (strip < rows % strips ? 1 : 0);
    kStrips[count - 1](block, row, 0, lookahead);
    row += count;
  }
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_NARROW_TILES_H_

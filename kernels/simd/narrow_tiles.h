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

// Widening B takes turns from the units that multiply. So with many rows the first strip keeps what
// it has widened in NarrowBlock::spare, where the others find it.
enum class Widening { kEachTime, kAndKeeping, kKept };

template <class Dot, Widening kWidening, int kRows, int kVectors>
RUNNEL_INLINE void NarrowSums(const NarrowBlock& block, int64_t row, int64_t column,
                              Lookahead& lookahead) {
  constexpr int kLines = kVectors * sizeof(Words) / Lookahead::kLineBytes;
  const int64_t panel_size = block.panel_size;
  const int64_t end = block.words * Dot::kParts;
  const int32_t* b = block.b + static_cast<uint64_t>(column) / kPanelWidth * panel_size;
  Words* kept = kWidening == Widening::kEachTime
                    ? nullptr
                    : reinterpret_cast<Words*>(block.spare + column * end);
  const int32_t* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a.words + (row + r) * block.a.stride; });
  const char* ahead = lookahead.at;
  const int64_t pace = lookahead.pace * (kVectors / 2);
  Words sums[kRows][kVectors] = {};
  for (int64_t k = 0; k < end; k += Dot::kParts) {
    // With fewer rows, the processor's own prefetching is faster.
    if constexpr (kRows > 2) {
      __builtin_prefetch(ahead, 0, 2);
      if (kLines > 1 && pace > Lookahead::kLineBytes) {
        for (int line = 1; line < kLines; ++line)
          __builtin_prefetch(ahead + line * Lookahead::kLineBytes, 0, 2);
      }
      ahead += pace;
    }
    Repeat<Dot::kParts>([&](int part) RUNNEL_ALWAYS {
      const auto factor = [&](int r) RUNNEL_ALWAYS { return a[r][k + part] + Words{}; };
      const auto weights = [&](int v) RUNNEL_ALWAYS {
        if constexpr (kWidening == Widening::kKept) return kept[v];
        const int32_t* const at = b + v / 2 * panel_size + v % 2 * kLanes;
        const Words wide = Dot::Part(*reinterpret_cast<const Words*>(at), part);
        if constexpr (kWidening == Widening::kAndKeeping) kept[v] = wide;
        return wide;
      };
      ForEachProduct(sums, factor, weights,
                     [](Words& sum, Words x, Words w) RUNNEL_ALWAYS { Dot::Add(sum, x, w); });
      if constexpr (kWidening != Widening::kEachTime) kept += kVectors;
      b = Opaque(b);  // Otherwise the words are held for the next part, and sums are spilled.
    });
    b += kPanelWidth;
  }
  lookahead.at = ahead;
  Words stored[kRows * kVectors];
  Repeat<kRows * kVectors>([&](int i)
                               RUNNEL_ALWAYS { stored[i] = sums[i / kVectors][i % kVectors]; });
  Dot::kFinish(block, {row, column, kRows, kVectors}, stored);
}

// All the columns of kRows rows, from `column` on.
template <class Dot, Widening kWidening, int kRows, int kVectors = WidestTile(kRows)>
void NarrowStrip(const NarrowBlock& block, int64_t row, int64_t column, Lookahead& lookahead) {
  for (; block.columns - column > (kVectors - 2) * kLanes; column += kVectors * kLanes)
    NarrowSums<Dot, kWidening, kRows, kVectors>(block, row, column, lookahead);
  if constexpr (kVectors > 2) {
    if (column < block.columns)
      NarrowStrip<Dot, kWidening, kRows, kVectors / 2>(block, row, column, lookahead);
  }
}

template <class Dot>
void MultiplyInVectors(const NarrowBlock& block) {
  using enum Widening;
  using Strip = decltype(&NarrowStrip<Dot, kEachTime, 1>);
  static constexpr Strip kStrips[] = {
      NarrowStrip<Dot, kEachTime, 1>, NarrowStrip<Dot, kEachTime, 2>,
      NarrowStrip<Dot, kEachTime, 3>, NarrowStrip<Dot, kEachTime, 4>,
      NarrowStrip<Dot, kEachTime, 5>, NarrowStrip<Dot, kEachTime, kTileRows>};
  // Rows are dealt out evenly, since a tile of five runs at full speed and a tile of one does not.
  const auto rows = static_cast<uint32_t>(block.a.count);
  const uint32_t strips = (rows + kTileRows - 1) / kTileRows;
  Lookahead lookahead{reinterpret_cast<const char*>(block.next_b),
                      static_cast<int64_t>((2 * sizeof(Words) + strips - 1) / strips)};
  for (uint32_t strip = 0, row = 0; strip < strips; ++strip) {
    const uint32_t count = rows / strips + (strip < rows % strips ? 1 : 0);
    Strip run = kStrips[count - 1];
    if constexpr (Dot::kParts > 1) {
      // Then the first strip is whole, and no other is more than one row short.
      if (block.spare != nullptr && rows > strips * (kTileRows - 1) && strips > 3) {
        run = strip == 0           ? NarrowStrip<Dot, kAndKeeping, kTileRows>
              : count == kTileRows ? NarrowStrip<Dot, kKept, kTileRows>
                                   : NarrowStrip<Dot, kKept, kTileRows - 1>;
      }
    }
    run(block, row, 0, lookahead);
    row += count;
  }
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_NARROW_TILES_H_

// The matrix product's register tiles. A few rows of A stay in L1 while the block of B streams
// past them from L2, so that C is written in order.

#include "kernels/simd/register_tile.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

constexpr int kUnroll = 4;

// Tiles that stream prefetch their own panels this far ahead, and the next block more densely.
constexpr int kStreamFloats = 1024;

// Where a tile is, and which share of the next block of B it prefetches.
struct Place {
  int64_t row;
  int64_t column;
  int64_t end;         // Of the columns that are not folded.
  int64_t ahead;       // In floats from the start of a panel.
  int64_t ahead_step;  // For each kUnroll rows of B.
};

// To compare them as floats, GCC would keep the constant in a register that a tile needs.
RUNNEL_INLINE bool HasBitsOf(float x, float constant) {
  return __builtin_bit_cast(uint32_t, x) == __builtin_bit_cast(uint32_t, constant);
}

// The sums of kRows x kVectors of C. If kPartial, the last vector ends at column `end`.
template <int kRows, int kVectors, bool kPartial>
struct Sums {
  // Calls `body(sum, address, access)` for each sum, with its place in the matrix at `data`.
  template <class T, class Body>
  RUNNEL_INLINE void ForEach(T* data, int64_t stride, Body body) {
    data += row * stride + column;
    Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
        if (kPartial && v == kVectors - 1) {
          body(of[r][v], data + v * kLanes, Part{end - column - v * kLanes});
        } else {
          body(of[r][v], data + v * kLanes, Whole());
        }
      });
      if (!__builtin_constant_p(stride) && r + 1 < kRows) data = Opaque(data + stride);
    });
  }

  template <class Function>
  RUNNEL_INLINE void Apply(Function function) {
    Repeat<kRows * kVectors>([&](int i)
                                 RUNNEL_ALWAYS { function(of[i / kVectors][i % kVectors]); });
  }

  // Calls `function(sum, element)` with the elements of the matrix at `data`.
  template <class Function>
  RUNNEL_INLINE void Apply(const float* data, int64_t stride, Function function) {
    ForEach(data, stride, [&](Vec& sum, const float* at, auto access) RUNNEL_ALWAYS {
      function(sum, access.Load(at));
    });
  }

  RUNNEL_INLINE void Start(const Finish& finish) {
    if (finish.bias != nullptr && finish.scale == nullptr)
      Apply(finish.bias, 0, [](Vec& sum, Vec bias) RUNNEL_ALWAYS { sum = bias; });
  }

  RUNNEL_INLINE void AddProducts(auto factor, auto column) {
    ForEachProduct(of, factor, column, [](Vec& sum, Vec a, Vec b) RUNNEL_ALWAYS {
      if constexpr (kRows == 1 || kVectors == 1) {
        sum += a * b;
      } else {
        AddScaled(sum, a, b);
      }
    });
  }

  RUNNEL_INLINE void Store(const GemmBlock& block) {
    const Finish& finish = block.finish;
    const auto add = [](Vec& sum, Vec term) RUNNEL_ALWAYS { sum += term; };
    if (finish.scale != nullptr) {
      Apply(finish.scale, 0, [](Vec& sum, Vec factor) RUNNEL_ALWAYS { sum *= factor; });
      if (finish.bias != nullptr) Apply(finish.bias, 0, add);
    }
    if (finish.addend != nullptr) Apply(finish.addend, block.c_stride, add);
    // Each bound takes a turn of the units that multiply, which counts in a shallow product.
    if (!HasBitsOf(finish.low, -kInfinity))
      Apply([low = Splat(finish.low)](Vec& sum) RUNNEL_ALWAYS { sum = FastMax(low, sum); });
    if (!HasBitsOf(finish.high, kInfinity))
      Apply([high = Splat(finish.high)](Vec& sum) RUNNEL_ALWAYS { sum = FastMin(high, sum); });
    ForEach(block.c, block.c_stride,
            [](Vec& sum, float* at, auto access) RUNNEL_ALWAYS { access.Store(at, sum); });
  }

  int64_t row;
  int64_t column;
  int64_t end;
  Vec of[kRows][kVectors] = {};
};

template <int kRows, int kVectors, bool kPartial, bool kStreams = false>
RUNNEL_INLINE void Tile(const GemmBlock& block, const Place& place) {
  Sums<kRows, kVectors, kPartial> sums{Opaque(place.row), Opaque(place.column), place.end};
  sums.Start(block.finish);
  const int64_t panel_stride = block.panel_stride;
  const int64_t panel = static_cast<uint64_t>(sums.column) / kPanelWidth * panel_stride;
  const float* b = block.b + panel;
  const float* ahead = block.next_b + panel + place.ahead;
  // One line of the next block for each two of this one lets two strips cover it.
  constexpr int kAheadEvery = kStreams ? 2 * kFloatsPerLine / kPanelWidth : kUnroll;
  const int64_t ahead_step = (place.ahead_step * kAheadEvery + kUnroll - 1) / kUnroll;
  const float* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a[sums.row + r]; });
  const auto step = [&](int64_t k, int u) RUNNEL_ALWAYS {
    const auto column = [&](int v) RUNNEL_ALWAYS {
      const int within = u * kPanelWidth + v % 2 * kLanes;
      const float* const at = b + v / 2 * panel_stride + within;
      if (kStreams && within % kFloatsPerLine == 0) __builtin_prefetch(at + kStreamFloats);
      return Load(at);
    };
    const auto factor = [&](int r) RUNNEL_ALWAYS { return Splat(a[r][k + u]); };
    sums.AddProducts(factor, column);
  };
  const int64_t* run = block.runs;
  do {
    int64_t k = *run;
    const int64_t end = k + block.run_length;
    for (const int64_t last = end - kUnroll; k <= last;) {
      Repeat<kUnroll>([&](int u) RUNNEL_ALWAYS {
        if (kRows > 2 && u % kAheadEvery == 0) {
          Repeat<(kVectors + 1) / 2>(
              [&](int p) RUNNEL_ALWAYS { __builtin_prefetch(ahead + p * panel_stride, 0, 2); });
          ahead = Opaque(ahead + ahead_step);
        }
        step(k, u);
      });
      k = Opaque(k + kUnroll);
      b = Opaque(b + kUnroll * kPanelWidth);
    }
    for (; k < end; ++k, b = Opaque(b + kPanelWidth)) step(k, 0);
  } while (++run < block.runs + block.run_count);
  sums.Store(block);
}

// A last few columns would leave much of a vector idle. So they are folded: each of a few vectors
// holds `fold` neighbouring rows of B for some of the columns, and meets as many elements of A at
// once.
struct FoldedColumns {
  static constexpr int kMaxVectors = kRegisters == 32 ? 3 : 1;
  // Below this depth, adding up the lanes of several vectors costs what folding saves.
  static constexpr int64_t kDepthForSeveral = 32;

  int64_t first;  // The block's width if there are none.
  int fold;
  int vectors;
  Vec b[GemmBlock::kMaxDepth * 3 / 4];
};

// The sums of neighbouring lanes of `a`, and then of `b`.
RUNNEL_INLINE Vec AddPairs(Vec a, Vec b) {
  return Shuffle<[](int lane) { return 2 * lane; }>(a, b) +
         Shuffle<[](int lane) { return 2 * lane + 1; }>(a, b);
}

void Fold(const GemmBlock& block, FoldedColumns& folded) {
  const int64_t count = block.rows >= kTileRows ? block.columns % kLanes : 0;
  const int64_t depth = block.run_count * block.run_length;
  const auto suits = [&](int fold, int vectors) {
    return count > 0 && count * fold <= vectors * kLanes && block.run_length % fold == 0;
  };
  // Folding the second vector of a panel leaves a slow tile of one, so it has to save half the
  // work.
  const int room = Least(FoldedColumns::kMaxVectors, block.columns % kPanelWidth > kLanes ? 2 : 3);
  const int most = depth >= FoldedColumns::kDepthForSeveral ? room : 1;
  folded.fold = suits(4, most) ? 4 : suits(2, 1) ? 2 : 1;
  folded.vectors = static_cast<int>((count * folded.fold + kLanes - 1) / kLanes);
  const int64_t first = folded.first = block.columns - (folded.fold > 1 ? count : 0);
  if (folded.fold == 1) return;
  const float* b = block.b + first / kPanelWidth * block.panel_stride + first % kPanelWidth;
  const auto row = [&](int k) RUNNEL_ALWAYS { return Load(b + k * kPanelWidth); };
  Vec* to = folded.b;
  for (int64_t k = 0; k < depth; k += folded.fold, b += folded.fold * kPanelWidth) {
    if (folded.fold == 2) {
      *to++ = Zip(row(0), row(1));
      continue;
    }
    *to++ = Zip<0>(Zip<0>(row(0), row(2)), Zip<0>(row(1), row(3)));
    if (folded.vectors > 1) *to++ = Zip<1>(Zip<0>(row(0), row(2)), Zip<0>(row(1), row(3)));
    if (folded.vectors > 2) *to++ = Zip<0>(Zip<1>(row(0), row(2)), Zip<1>(row(1), row(3)));
  }
}

template <int kRows, int kFold, int kVectors>
RUNNEL_INLINE void FoldedTile(const GemmBlock& block, int64_t row, const FoldedColumns& folded) {
  if constexpr (kVectors > 1) {
    if (folded.vectors < kVectors) {
      FoldedTile<kRows, kFold, kVectors - 1>(block, row, folded);
      return;
    }
  }
  const Vec* b = folded.b;
  Vec parts[kRows][kVectors] = {};
  const float* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a[row + r]; });
  for (const int64_t *run = block.runs, *last = run + block.run_count; run < last; ++run) {
    for (int64_t k = *run, end = k + block.run_length; k < end; k += kFold, b += kVectors) {
      Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
        const Vec factors = Cycle<kFold>(a[r] + k);
        Repeat<kVectors>([&](int v) RUNNEL_ALWAYS { MultiplyAdd(parts[r][v], factors, b[v]); });
      });
    }
  }
  Sums<kRows, 1, true> sums{row, folded.first, block.columns};
  sums.Start(block.finish);
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
    const Vec front = AddPairs(parts[r][0], parts[r][1 % kVectors]);
    const Vec back = kVectors > 2 ? AddPairs(parts[r][kVectors - 1], Vec{}) : front;
    sums.of[r][0] += kFold == 2 ? front : AddPairs(front, back);
  });
  sums.Store(block);
}

// The columns of kRows rows that are not folded.
template <int kRows, int kVectors = WidestTile(kRows)>
RUNNEL_INLINE void Strip(const GemmBlock& block, Place& place) {
  constexpr int kWidth = kVectors * kLanes;
  constexpr bool kMayStream = kRows > 2 && kVectors == WidestTile(kRows);
  const auto left = [&] { return place.end - place.column; };
  const auto is_last = [&](int vectors) { return (left() + kLanes - 1) / kLanes == vectors; };
  for (; left() >= kWidth; place.column += kWidth) {
    // A tile of one vector is slow, so an odd last vector joins the panel before.
    if (is_last(kVectors + 1)) break;
    if (kMayStream && block.streams) {
      Tile<kRows, kVectors, false, kMayStream>(block, place);
    } else {
      Tile<kRows, kVectors, false>(block, place);
    }
  }
  if constexpr (kVectors > 2) {
    if (left() > 0) Strip<kRows, kVectors / 2>(block, place);
  } else if (left() > kWidth) {
    constexpr int kUpper = 3 * kRows <= kMaxSums ? kRows : (kRows + 1) / 2;
    Tile<kUpper, 3, true>(block, place);
    if constexpr (kUpper < kRows) {
      Place lower = place;
      lower.row += kUpper;
      Tile<kRows - kUpper, 3, true>(block, lower);
    }
  } else if (left() > kLanes) {
    Tile<kRows, 2, true>(block, place);
  } else if (left() > 0) {
    Tile<kRows, 1, true>(block, place);
  }
}

// `count` strips of kRows rows each, from strip `first`, which starts at `row`.
template <int kRows>
void Strips(const GemmBlock& block, const FoldedColumns& folded, int64_t ahead_step, int64_t first,
            int64_t count, int64_t row) {
  const int64_t share = block.run_count * block.run_length / kUnroll * ahead_step;
  for (int64_t strip = first; strip < first + count; ++strip, row += kRows) {
    Place place{row, 0, folded.first, strip * share, ahead_step};
    Strip<kRows>(block, place);
    if constexpr (kRows >= kTileRows / 2) {
      if (folded.fold == 2) FoldedTile<kRows, 2, 1>(block, row, folded);
      if (folded.fold == 4) FoldedTile<kRows, 4, FoldedColumns::kMaxVectors>(block, row, folded);
    }
  }
}

// A bit for each of `count` floats, 64 at most, that is not zero.
RUNNEL_INLINE uint64_t NonZeros(const float* x, int64_t count) {
  uint64_t bits = 0;
  ForEachVec(count, [&](int64_t i, auto access)
                        RUNNEL_ALWAYS { bits |= NonZeroLanes(access.Load(x + i)) << i; });
  return bits;
}

// A single row waits for B to arrive, so it does not fetch the rows of B that meet a zero. After a
// Relu that is half of them.
template <int kVectors>
void RowTile(const GemmBlock& block, int64_t column) {
  Sums<1, kVectors, true> sums{0, column, Least(block.columns, column + kVectors * kLanes)};
  sums.Start(block.finish);
  const int64_t panel_stride = block.panel_stride;
  const float* b = block.b + column / kPanelWidth * panel_stride;
  for (const int64_t* run = block.runs; run < block.runs + block.run_count; ++run) {
    const float* a = block.a[0] + *run;
    for (int64_t left = block.run_length; left > 0; left -= 64, a += 64) {
      const int64_t count = Least(left, 64);
      uint64_t terms = block.finite_b ? NonZeros(a, count) : ~uint64_t{0} >> (64 - count);
      for (; terms != 0; terms &= terms - 1) {
        const int64_t k = __builtin_ctzll(terms);
        const Vec factor = Splat(a[k]);
        const float* const row = b + k * kPanelWidth;
        Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
          sums.of[0][v] += factor * Load(row + v / 2 * panel_stride + v % 2 * kLanes);
        });
      }
      b += count * kPanelWidth;
    }
  }
  sums.Store(block);
}

void Row(const GemmBlock& block) {
  static constexpr decltype(&RowTile<1>) kTiles[] = {RowTile<1>, RowTile<2>, RowTile<3>,
                                                     RowTile<4>, RowTile<5>, RowTile<6>,
                                                     RowTile<7>, RowTile<8>};
  constexpr int64_t kWidth = WidestTile(1) * kLanes;
  for (int64_t column = 0; column < block.columns; column += kWidth)
    kTiles[(Least(kWidth, block.columns - column) - 1) / kLanes](block, column);
}

void CopyColumns(const PackSource& source, int64_t depth, int64_t columns, float* panel) {
  if (source.n_stride == 1) {
    ForEachVec(columns, [&](int64_t n, auto access) {
      const float* from = source.data + n;
      for (int64_t k = 0, stride = source.k_stride; k < depth; ++k, from += stride)
        Store(panel + k * kPanelWidth + n, access.Load(from));
    });
  } else if (source.k_stride == 1) {
    Transpose(source.data, source.n_stride, columns, depth, panel, kPanelWidth);
  } else {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t n = 0; n < columns; ++n)
        panel[k * kPanelWidth + n] = source.data[k * source.k_stride + n * source.n_stride];
    }
  }
}

}  // namespace

void Gemm(const GemmBlock& block) {
  if (block.rows == 1) {
    Row(block);
    return;
  }
  static constexpr decltype(&Strips<2>) kStrips[] = {nullptr,   Strips<2>, Strips<3>,
                                                     Strips<4>, Strips<5>, Strips<kTileRows>};
  // Rows are dealt out evenly, since a tile of five runs at full speed and a tile of one does not.
  const auto rows = static_cast<uint32_t>(block.rows);
  const uint32_t strips = (rows + kTileRows - 1) / kTileRows;
  const uint32_t fewest = rows / strips;
  const uint32_t larger = rows % strips;
  FoldedColumns folded;
  Fold(block, folded);
  const uint32_t ahead_step = strips == 1 ? 0 : (kUnroll * kPanelWidth + strips - 1) / strips;
  if (larger > 0) kStrips[fewest](block, folded, ahead_step, 0, larger, 0);
  kStrips[fewest - 1](block, folded, ahead_step, larger, strips - larger, larger * (fewest + 1));
}

void PackPanel(const PackSource& source, int64_t depth, int64_t columns, float* panel) {
  const auto [data, k_stride, n_stride, scale] = source;
  if (n_stride == 1 && columns == kPanelWidth) {
    for (int64_t k = 0; k < depth; ++k) {
      Store(panel + k * kPanelWidth, Load(data + k * k_stride));
      Store(panel + k * kPanelWidth + kLanes, Load(data + k * k_stride + kLanes));
    }
  } else {
    if (columns < kPanelWidth) __builtin_memset(panel, 0, depth * kPanelWidth * sizeof(float));
    CopyColumns(source, depth, columns, panel);
  }
  if (scale == nullptr) return;
  const float* factors = scale;
  ForEachVec(columns, [&](int64_t n, auto access) {
    const Vec factor = access.Load(factors + n);
    for (float* row = panel + n; row < panel + depth * kPanelWidth; row += kPanelWidth)
      Store(row, Load(row) * factor);
  });
}

}  // namespace runnel::internal::RUNNEL_ISA

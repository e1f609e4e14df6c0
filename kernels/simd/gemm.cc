// The matrix product's register tiles. A few rows of A stay in L1 while the block of B streams
// past them from L2, so that C is written in order.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

constexpr int kUnroll = 4;

// Where a tile is, and which share of the next block of B it prefetches.
struct Place {
  int64_t row;
  int64_t column;
  int64_t end;         // Of the columns that are not folded.
  int64_t ahead;       // In floats from the start of a panel.
  int64_t ahead_step;  // For each kUnroll rows of B.
};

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

  RUNNEL_INLINE void Store(const GemmBlock& block) {
    const Finish& finish = block.finish;
    const auto add = [](Vec& sum, Vec term) RUNNEL_ALWAYS { sum += term; };
    if (finish.scale != nullptr) {
      Apply(finish.scale, 0, [](Vec& sum, Vec factor) RUNNEL_ALWAYS { sum *= factor; });
      if (finish.bias != nullptr) Apply(finish.bias, 0, add);
    }
    if (finish.addend != nullptr) Apply(finish.addend, block.c_stride, add);
    // Each bound takes a turn of the units that multiply, which counts in a shallow product.
    if (finish.low != -kInfinity)
      Apply([low = Splat(finish.low)](Vec& sum) RUNNEL_ALWAYS { sum = FastMax(low, sum); });
    if (finish.high != kInfinity)
      Apply([high = Splat(finish.high)](Vec& sum) RUNNEL_ALWAYS { sum = FastMin(high, sum); });
    ForEach(block.c, block.c_stride,
            [](Vec& sum, float* at, auto access) RUNNEL_ALWAYS { access.Store(at, sum); });
  }

  int64_t row;
  int64_t column;
  int64_t end;
  Vec of[kRows][kVectors] = {};
};

template <int kRows, int kVectors, bool kPartial>
RUNNEL_INLINE void Tile(const GemmBlock& block, const Place& place) {
  Sums<kRows, kVectors, kPartial> sums{Opaque(place.row), Opaque(place.column), place.end};
  sums.Start(block.finish);
  const int64_t panel_stride = block.panel_stride;
  const int64_t panel = static_cast<uint64_t>(sums.column) / kPanelWidth * panel_stride;
  const float* b = block.b + panel;
  const float* ahead = block.next_b + panel + place.ahead;
  const float* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a[sums.row + r]; });
  const auto step = [&](int64_t k, const float* b_row) RUNNEL_ALWAYS {
    Vec columns[kVectors];
    Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
      columns[v] = Load(b_row + v / 2 * panel_stride + v % 2 * kLanes);
    });
    Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
      const Vec factor = Splat(a[r][k]);
      if constexpr (kVectors == 1) {
        sums.of[r][0] += factor * columns[0];
        return;
      }
      Repeat<kVectors>([&](int v)
                           RUNNEL_ALWAYS { MultiplyAdd(sums.of[r][v], factor, columns[v]); });
    });
  };
  const int64_t* run = block.runs;
  do {
    int64_t k = *run;
    const int64_t end = k + block.run_length;
    for (const int64_t last = end - kUnroll; k <= last;) {
      if constexpr (kRows > 2) {
        Repeat<(kVectors + 1) / 2>(
            [&](int p) RUNNEL_ALWAYS { __builtin_prefetch(ahead + p * panel_stride, 0, 2); });
        ahead = Opaque(ahead + place.ahead_step);
      }
      Repeat<kUnroll>([&](int u) RUNNEL_ALWAYS { step(k + u, b + u * kPanelWidth); });
      k = Opaque(k + kUnroll);
      b = Opaque(b + kUnroll * kPanelWidth);
    }
    for (; k < end; ++k, b = Opaque(b + kPanelWidth)) step(k, b);
  } while (++run < block.runs + block.run_count);
  sums.Store(block);
}

// A last few columns would leave most of a vector idle. So they are folded: a vector holds `fold`
// neighbouring rows of B for each column, and meets as many elements of A at once.
struct FoldedColumns {
  int64_t first;  // The block's width if there are none.
  int fold;
  Vec b[GemmBlock::kMaxDepth / 2];
};

// The sums of neighbouring lanes, in the first half.
RUNNEL_INLINE Vec AddPairs(Vec x) {
  return Shuffle<[](int lane) { return 2 * lane; }>(x, x) +
         Shuffle<[](int lane) { return 2 * lane + 1; }>(x, x);
}

void Fold(const GemmBlock& block, FoldedColumns& folded) {
  const int64_t count = block.rows >= kTileRows ? block.columns % kLanes : 0;
  const auto suits = [&](int fold) {
    return count > 0 && count * fold <= kLanes && block.run_length % fold == 0;
  };
  folded.fold = suits(4) ? 4 : suits(2) ? 2 : 1;
  const int64_t first = folded.first = block.columns - (folded.fold > 1 ? count : 0);
  if (folded.fold == 1) return;
  const float* b = block.b + first / kPanelWidth * block.panel_stride + first % kPanelWidth;
  const auto row = [&](int k) RUNNEL_ALWAYS { return Load(b + k * kPanelWidth); };
  const int64_t vectors = block.run_count * block.run_length / folded.fold;
  for (int64_t i = 0; i < vectors; ++i, b += folded.fold * kPanelWidth) {
    folded.b[i] =
        folded.fold == 2 ? Zip(row(0), row(1)) : Zip(Zip(row(0), row(2)), Zip(row(1), row(3)));
  }
}

template <int kRows, int kFold>
RUNNEL_INLINE void FoldedTile(const GemmBlock& block, int64_t row, const FoldedColumns& folded) {
  const Vec* b = folded.b;
  Vec parts[kRows] = {};
  const float* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a[row + r]; });
  for (const int64_t *run = block.runs, *last = run + block.run_count; run < last; ++run) {
    for (int64_t k = *run, end = k + block.run_length; k < end; k += kFold, ++b) {
      Repeat<kRows>([&](int r)
                        RUNNEL_ALWAYS { MultiplyAdd(parts[r], Cycle<kFold>(a[r] + k), *b); });
    }
  }
  Sums<kRows, 1, true> sums{row, folded.first, block.columns};
  sums.Start(block.finish);
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
    sums.of[r][0] += AddPairs(kFold == 2 ? parts[r] : AddPairs(parts[r]));
  });
  sums.Store(block);
}

// The most vectors of sums for each of `rows` that fit the registers: fewer rows take several
// panels at once, to keep as many sums in flight.
constexpr int WidestTile(int rows) {
  int vectors = 8;
  while (rows * vectors > kRegisters * 3 / 4) vectors /= 2;
  return vectors;
}

// The columns of kRows rows that are not folded.
template <int kRows, int kVectors = WidestTile(kRows)>
RUNNEL_INLINE void Strip(const GemmBlock& block, Place& place) {
  constexpr int kWidth = kVectors * kLanes;
  // A tile of one vector is slow, so with room for it, an odd last vector joins the panel before.
  constexpr bool kTakesThree = kVectors == 2 && WidestTile(kRows) > 2;
  const auto left = [&] { return place.end - place.column; };
  const auto is_last = [&](int vectors) { return (left() + kLanes - 1) / kLanes == vectors; };
  for (; left() >= kWidth; place.column += kWidth) {
    if (kTakesThree ? is_last(3) : kVectors > 2 && is_last(kVectors + 1)) break;
    Tile<kRows, kVectors, false>(block, place);
  }
  if constexpr (kVectors > 2) {
    if (left() > 0) Strip<kRows, kVectors / 2>(block, place);
  } else if (left() > kWidth) {
    if constexpr (kTakesThree) Tile<kRows, 3, true>(block, place);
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
      if (folded.fold == 2) FoldedTile<kRows, 2>(block, row, folded);
      if (folded.fold == 4) FoldedTile<kRows, 4>(block, row, folded);
    }
  }
}

// Stores the transpose of the 4x4 block at `from`.
RUNNEL_INLINE void Transpose4(const float* from, int64_t from_stride, float* to) {
  __m128 rows[4];
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) rows[i] = _mm_loadu_ps(from + i * from_stride);
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) _mm_storeu_ps(to + i * kPanelWidth, rows[i]);
}

}  // namespace

void Gemm(const GemmBlock& block) {
  static constexpr decltype(&Strips<1>) kStrips[kTileRows] = {Strips<1>, Strips<2>, Strips<3>,
                                                              Strips<4>, Strips<5>, Strips<6>};
  // Rows are dealt out evenly, since a tile of five runs at full speed and a tile of one does not.
  const auto rows = static_cast<uint32_t>(block.rows);
  const uint32_t strips = (rows + kTileRows - 1) / kTileRows;
  const uint32_t fewest = rows / strips;
  const uint32_t larger = rows % strips;
  FoldedColumns folded;
  Fold(block, folded);
  const uint32_t ahead_step = (kUnroll * kPanelWidth + strips - 1) / strips;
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
    const int64_t quick_columns = k_stride == 1 ? columns / 4 * 4 : 0;
    const int64_t quick_depth = depth / 4 * 4;
    for (int64_t n = 0; n < quick_columns; n += 4) {
      for (int64_t k = 0; k < quick_depth; k += 4)
        Transpose4(data + n * n_stride + k, n_stride, panel + k * kPanelWidth + n);
    }
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t n = k < quick_depth ? quick_columns : 0; n < columns; ++n) {
        panel[k * kPanelWidth + n] = data[k * k_stride + n * n_stride];
      }
    }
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

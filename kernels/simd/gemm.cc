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
  int64_t ahead;       // In floats from the start of a panel.
  int64_t ahead_step;  // For each kUnroll rows of B.
};

// kRows x kVectors of C. If kPartial, the block's last column is in the tile's last vector.
template <int kRows, int kVectors, bool kPartial>
RUNNEL_INLINE void Tile(const GemmBlock& block, const Place& place) {
  Vec sums[kRows][kVectors];
  // Calls `body(sum, row, column, access)` for each sum, with its place in the block.
  const auto for_each_sum = [&](auto body) RUNNEL_ALWAYS {
    Repeat<kRows * kVectors>([&](int i) RUNNEL_ALWAYS {
      const int v = i % kVectors;
      const int64_t column = place.column + v * kLanes;
      if (kPartial && v == kVectors - 1) {
        body(sums[i / kVectors][v], place.row + i / kVectors, column, Part{block.columns - column});
      } else {
        body(sums[i / kVectors][v], place.row + i / kVectors, column, Whole());
      }
    });
  };
  const float* const bias = block.finish.bias;
  if (bias != nullptr && block.finish.scale == nullptr) {
    for_each_sum([&](Vec& sum, int64_t, int64_t column, auto access)
                     RUNNEL_ALWAYS { sum = access.Load(bias + column); });
  } else {
    for_each_sum([](Vec& sum, auto...) RUNNEL_ALWAYS { sum = Vec{}; });
  }

  const int64_t panel_stride = block.panel_stride;
  const int64_t panel = static_cast<uint64_t>(place.column) / kPanelWidth * panel_stride;
  const float* b = block.b + panel;
  const float* ahead = block.next_b + panel + place.ahead;
  const float* a[kRows];
  Repeat<kRows>([&](int r) RUNNEL_ALWAYS { a[r] = block.a[place.row + r]; });
  const auto step = [&](int64_t k, const float* b_row) RUNNEL_ALWAYS {
    Vec columns[kVectors];
    Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
      columns[v] = Load(b_row + v / 2 * panel_stride + v % 2 * kLanes);
    });
    Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
      const Vec factor = Splat(a[r][k]);
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS { MultiplyAdd(sums[r][v], factor, columns[v]); });
    });
  };
  for (const int64_t *run = block.runs, *last = run + block.run_count; run < last; ++run) {
    int64_t k = *run;
    const int64_t end = k + block.run_length;
    for (; k + kUnroll <= end;
         k += kUnroll, b += kUnroll * kPanelWidth, ahead += place.ahead_step) {
      if constexpr (kRows > 2) {
        Repeat<(kVectors + 1) / 2>(
            [&](int p) RUNNEL_ALWAYS { __builtin_prefetch(ahead + p * panel_stride, 0, 2); });
      }
      Repeat<kUnroll>([&](int u) RUNNEL_ALWAYS { step(k + u, b + u * kPanelWidth); });
    }
    for (; k < end; ++k, b += kPanelWidth) step(k, b);
  }

  const int64_t c_stride = block.c_stride;
  if (const float* scale = block.finish.scale) {
    for_each_sum([&](Vec& sum, int64_t, int64_t column, auto access)
                     RUNNEL_ALWAYS { sum *= access.Load(scale + column); });
    if (const float* shift = block.finish.bias) {
      for_each_sum([&](Vec& sum, int64_t, int64_t column, auto access)
                       RUNNEL_ALWAYS { sum += access.Load(shift + column); });
    }
  }
  if (const float* addend = block.finish.addend) {
    for_each_sum([&](Vec& sum, int64_t row, int64_t column, auto access)
                     RUNNEL_ALWAYS { sum += access.Load(addend + row * c_stride + column); });
  }
  const Vec low = Splat(block.finish.low);
  const Vec high = Splat(block.finish.high);
  float* const c = block.c;
  for_each_sum([&](Vec& sum, int64_t row, int64_t column, auto access) RUNNEL_ALWAYS {
    access.Store(c + row * c_stride + column, Clamp(sum, low, high));
  });
}

// The most vectors of sums for each of `rows` that fit the registers: fewer rows take several
// panels at once, to keep as many sums in flight.
constexpr int WidestTile(int rows) {
  int vectors = 8;
  while (rows * vectors > kRegisters * 3 / 4) vectors /= 2;
  return vectors;
}

// All the columns of kRows rows.
template <int kRows, int kVectors = WidestTile(kRows)>
void Strip(const GemmBlock& block, Place place) {
  constexpr int kWidth = kVectors * kLanes;
  // A tile of one vector is slow, so with room for it, an odd last vector joins the panel before.
  constexpr bool kTakesThree = kVectors == 2 && WidestTile(kRows) > 2;
  const auto left = [&] { return block.columns - place.column; };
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

// Stores the transpose of the 4x4 block at `from`.
RUNNEL_INLINE void Transpose4(const float* from, int64_t from_stride, float* to) {
  __m128 rows[4];
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) rows[i] = _mm_loadu_ps(from + i * from_stride);
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) _mm_storeu_ps(to + i * kPanelWidth, rows[i]);
}

}  // namespace

void Gemm(const GemmBlock& block) {
  using StripFunction = void (*)(const GemmBlock&, Place);
  static constexpr StripFunction kStrips[kTileRows] = {Strip<1>, Strip<2>, Strip<3>,
                                                       Strip<4>, Strip<5>, Strip<6>};
  // Rows are dealt out evenly, since a tile of five runs at full speed and a tile of one does not.
  const auto rows = static_cast<uint32_t>(block.rows);
  const uint32_t strips = (rows + kTileRows - 1) / kTileRows;
  const uint32_t fewest = rows / strips;
  const uint32_t larger = rows % strips;
  const int64_t ahead_step = (kUnroll * kPanelWidth + strips - 1) / strips;
  const int64_t share = block.run_count * block.run_length / kUnroll * ahead_step;
  int64_t row = 0;
  for (uint32_t strip = 0; strip < strips; ++strip) {
    const uint32_t count = fewest + (strip < larger ? 1 : 0);
    kStrips[count - 1](block, {row, 0, strip * share, ahead_step});
    row += count;
  }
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

// From floats to the operands of a narrow product, and from its sums back to floats.

#include <type_traits>

#include "kernels/simd/narrow_leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// Added to a float of less than 2^22, it rounds that to an integer and leaves it in the low bits.
constexpr float kRounder = 0x1.8p23F;

// The least that a unit stands for, so that its inverse is finite.
constexpr float kLeastStep = __FLT_MIN__;

// The bits of the largest float, and those of the most negative, with zero among them. Compared as
// integers, a NaN beats every number of its sign.
struct Range {
  RUNNEL_INLINE void Include(const Range& other) {
    high = high > other.high ? high : other.high;
    low = low > other.low ? low : other.low;
  }
  RUNNEL_INLINE void Include(Vec x) {
    Include({reinterpret_cast<Words>(x), reinterpret_cast<UnsignedWords>(x)});
  }

  Words high = {};
  UnsignedWords low = UnsignedWords{} + 0x80000000U;
};

RUNNEL_INLINE Range RangeOfRow(const FloatRows& rows, int64_t row) {
  Range range;
  for (int64_t run = 0; run < rows.run_count; ++run) {
    const float* const x = rows.starts[row] + rows.runs[run];
    ForEachVec(rows.run_length,
               [&](int64_t i, auto access) RUNNEL_ALWAYS { range.Include(access.Load(x + i)); });
  }
  return range;
}

// The even or the odd lanes of `a`, and then those of `b`.
template <int kParity>
RUNNEL_INLINE Range EveryOther(const Range& a, const Range& b) {
  const auto pick = []<class T>(T x, T y) RUNNEL_ALWAYS {
    return reinterpret_cast<T>(Shuffle<[](int lane) { return 2 * lane + kParity; }>(
        reinterpret_cast<Vec>(x), reinterpret_cast<Vec>(y)));
  };
  return {pick(a.high, b.high), pick(a.low, b.low)};
}

// In each lane, the range of one of `count` rows from `first` on.
Range RangesOfRows(const FloatRows& rows, int64_t first, int64_t count) {
  Range ranges[kLanes];
  for (int64_t i = 0; i < count; ++i) ranges[i] = RangeOfRow(rows, first + i);
  for (int left = kLanes / 2; left > 0; left /= 2) {
    for (int i = 0; i < left; ++i) {
      Range joined = EveryOther<0>(ranges[2 * i], ranges[2 * i + 1]);
      joined.Include(EveryOther<1>(ranges[2 * i], ranges[2 * i + 1]));
      ranges[i] = joined;
    }
  }
  return ranges[0];
}

// A range takes 254 steps. That leaves one to shift it by so that zero is exact, and then no
// element needs clamping.
template <class T>
void Quantize(const FloatRows& from, const NarrowRows& to) {
  for (int64_t first = 0; first < to.count; first += kLanes) {
    const int64_t count = Least(kLanes, to.count - first);
    const Range range = RangesOfRows(from, first, count);
    const auto low = reinterpret_cast<Vec>(range.low);
    const auto high = reinterpret_cast<Vec>(range.high);
    const auto shift_for = [&](Vec inverse)
                               RUNNEL_ALWAYS { return (0.499F - low * inverse) + kRounder; };
    Vec step = FastMax(Splat(kLeastStep), high * (1.0F / 254) - low * (1.0F / 254));
    if (from.step != 0) {
      const Vec inverse = Splat(1 / from.step);
      step = high * inverse + (shift_for(inverse) - kRounder) < 255.4F ? Splat(from.step) : step;
    }
    const Vec inverse = 1 / step;
    Vec shift = shift_for(inverse);
    if constexpr (std::is_same_v<T, int8_t>) shift -= 128;
    Store(to.steps + first, step);
    Store(to.zeros + first, shift - kRounder);
    for (int64_t i = 0; i < count; ++i) {
      ConvertRow<T>(
          from, to, first + i,
          [factor = Splat(inverse[i]), term = Splat(shift[i])](T* at, Vec x)
              RUNNEL_ALWAYS { StoreLowBits(at, reinterpret_cast<Words>(x * factor + term)); });
    }
  }
}

template <bool kUnits>
RUNNEL_INLINE void FinishTile(const NarrowBlock& block, NarrowTile tile, const Words* sums) {
  const Finish finish = block.finish;
  const Vec low = Splat(finish.low);
  const Vec high = Splat(finish.high);
  const int64_t stride = block.c_stride;
  const float* const row_steps = block.a.steps + tile.row;
  const float* const row_zeros = block.a.zeros + tile.row;
  const int64_t columns = Least(tile.vectors * kLanes, block.columns - tile.column);
  ForEachVec(columns, [&](int64_t i, auto access) RUNNEL_ALWAYS {
    const auto column = static_cast<uint64_t>(tile.column + i);
    const Vec bias = finish.bias != nullptr ? access.Load(finish.bias + column) : Vec{};
    Vec scale = finish.scale != nullptr ? access.Load(finish.scale + column) : Splat(1);
    Vec column_sums = {};
    if constexpr (kUnits) {
      const float* const end = reinterpret_cast<const float*>(block.b) +
                               (column / kPanelWidth + 1) * block.panel_size + column % kPanelWidth;
      scale *= Load(end - 2 * kPanelWidth);
      column_sums = Load(end - kPanelWidth);
    }
    const Words* sum = sums + i / kLanes;
    const auto result = [&](int r) RUNNEL_ALWAYS {
      if constexpr (!kUnits) return reinterpret_cast<Vec>(*sum) * scale + bias;
      const Vec units = __builtin_convertvector(*sum, Vec) - row_zeros[r] * column_sums;
      return units * (row_steps[r] * scale) + bias;
    };
    float* c = block.c + tile.row * stride + column;
    if (finish.addend == nullptr) {
      for (int r = 0; r < tile.rows; ++r, c += stride, sum += tile.vectors)
        access.Store(c, Clamp(result(r), low, high));
      return;
    }
    const float* addend = finish.addend + tile.row * stride + column;
    for (int r = 0; r < tile.rows; ++r, c += stride, addend += stride, sum += tile.vectors)
      access.Store(c, Clamp(result(r) + access.Load(addend), low, high));
  });
}

// Sets the words of the columns at `panel` from `element(row)`, which is in the low kBits bits.
template <int kBits>
RUNNEL_INLINE void Interleave(int64_t depth, int32_t* panel, auto element) {
  for (int64_t k = 0; k < depth; panel += kPanelWidth) {
    UnsignedWords words = {};
    for (int shift = 0; shift < 32 && k < depth; shift += kBits, ++k)
      words |= (reinterpret_cast<UnsignedWords>(element(k)) & ((1U << kBits) - 1)) << shift;
    __builtin_memcpy(panel, &words, sizeof(words));
  }
}

RUNNEL_INLINE Vec Magnitude(Vec x) { return FastMax(x, -x); }

// What a unit stands for, in each column of one vector of a float32 panel.
Vec StepOfColumns(const float* panel, int64_t depth) {
  Vec largest = {};
  Vec smallest = Splat(__FLT_MAX__);
  for (int64_t k = 0; k < depth; ++k) {
    const Vec x = Magnitude(Load(panel + k * kPanelWidth));
    largest = FastMax(largest, x);
    smallest = x >= kLeastStep ? FastMin(smallest, x) : smallest;
  }
  const Vec inverse = 1 / smallest;
  Mask on_grid = largest * inverse < 127.4F && largest > 0 && smallest < 1 / kLeastStep;
  for (int64_t k = 0; k < depth && NonZeroLanes(on_grid ? Splat(1) : Vec{}) != 0; ++k) {
    const Vec units = Load(panel + k * kPanelWidth) * inverse;
    on_grid &= Magnitude(units - ((units + kRounder) - kRounder)) < 1e-3F;
  }
  return on_grid ? smallest : FastMax(Splat(kLeastStep), largest / 127);
}

}  // namespace

void CopyRows(const FloatRows& from, const NarrowRows& to) {
  for (int64_t row = 0; row < to.count; ++row)
    ConvertRow<float>(from, to, row, [](float* at, Vec x) RUNNEL_ALWAYS { Store(at, x); });
}

void QuantizeToBytes(const FloatRows& from, const NarrowRows& to) { Quantize<DotByte>(from, to); }
void QuantizeToShorts(const FloatRows& from, const NarrowRows& to) { Quantize<int16_t>(from, to); }

void RoundPanel(const float* from, int64_t depth, int32_t* panel, int64_t /*panel_size*/) {
  for (int n = 0; n < kPanelWidth; n += kLanes) {
    Interleave<16>(depth, panel + n, [&](int64_t k) RUNNEL_ALWAYS {
      return RoundToBFloat16(Load(from + k * kPanelWidth + n));
    });
  }
}

void QuantizePanel(const float* from, int64_t depth, int32_t* panel, int64_t panel_size) {
  for (int n = 0; n < kPanelWidth; n += kLanes) {
    const Vec step = StepOfColumns(from + n, depth);
    const Vec inverse = 1 / step;
    Vec sums = {};
    Interleave<8>(depth, panel + n, [&](int64_t k) RUNNEL_ALWAYS {
      const Vec units = Load(from + k * kPanelWidth + n) * inverse + kRounder;
      sums += units - kRounder;
      return units;
    });
    float* const end = reinterpret_cast<float*>(panel + panel_size) + n;
    Store(end - 2 * kPanelWidth, step);
    Store(end - kPanelWidth, sums);
  }
}

void FinishFloats(const NarrowBlock& block, NarrowTile tile, const Words* sums) {
  FinishTile<false>(block, tile, sums);
}

void FinishUnits(const NarrowBlock& block, NarrowTile tile, const Words* sums) {
  FinishTile<true>(block, tile, sums);
}

}  // namespace runnel::internal::RUNNEL_ISA

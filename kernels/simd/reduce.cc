// Reductions, and the ops that normalise a row by one.

#include "kernels/simd/leaves.h"
#include "kernels/simd/math.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

using elementwise::ExpUpToOne;
using elementwise::plog;
using elementwise::psqrt;

// Longer sums are split in halves, so that rounding error grows with the logarithm of the length.
constexpr int64_t kMaxRunningTerms = 256;

template <ReduceOp kOp>
RUNNEL_INLINE Vec Neutral() {
  return Splat(kOp == ReduceOp::kSum ? 0 : kOp == ReduceOp::kMax ? -kInfinity : kInfinity);
}

template <ReduceOp kOp>
RUNNEL_INLINE Vec Combine(Vec a, Vec b) {
  if (kOp == ReduceOp::kSum) return a + b;
  return kOp == ReduceOp::kMax ? Max(a, b) : Min(a, b);
}

// The reduction of all lanes, in each lane.
template <ReduceOp kOp, int kDistance = kLanes / 2>
RUNNEL_INLINE Vec AcrossLanes(Vec value) {
  value = Combine<kOp>(value, Shuffle<[](int lane) { return lane ^ kDistance; }>(value, value));
  if constexpr (kDistance > 1) value = AcrossLanes<kOp, kDistance / 2>(value);
  return value;
}

// The reduction of `term(i, access)` over the vectors of [begin, end), in each lane.
template <ReduceOp kOp, class Term>
[[gnu::flatten]] Vec Fold(int64_t begin, int64_t end, const Term& term) {
  constexpr int kChains = 4;
  constexpr int64_t kStep = kChains * kLanes;
  Vec chains[kChains] = {Neutral<kOp>(), Neutral<kOp>(), Neutral<kOp>(), Neutral<kOp>()};
  for (; begin + kStep <= end; begin += kStep) {
    RUNNEL_UNROLL for (int c = 0; c < kChains; ++c) chains[c] =
        Combine<kOp>(chains[c], term(begin + c * kLanes, Whole()));
  }
  ForEachVec(end - begin, [&](int64_t i, auto access) {
    chains[0] = Combine<kOp>(chains[0], access.Or(term(begin + i, access), Neutral<kOp>()));
  });
  return AcrossLanes<kOp>(
      Combine<kOp>(Combine<kOp>(chains[0], chains[1]), Combine<kOp>(chains[2], chains[3])));
}

template <ReduceOp kOp, class Term>
Vec Reduce(int64_t begin, int64_t end, const Term& term) {
  if (end - begin <= kMaxRunningTerms * kLanes) return Fold<kOp>(begin, end, term);
  const int64_t middle = begin + (end - begin) / (2 * kLanes) * kLanes;
  return Combine<kOp>(Reduce<kOp>(begin, middle, term), Reduce<kOp>(middle, end, term));
}

template <ReduceOp kOp>
Vec ReduceRow(const float* row, int64_t columns) {
  return Reduce<kOp>(0, columns, [row](int64_t i, auto access) { return access.Load(row + i); });
}

template <ReduceOp kOp>
void Rows(const float* in, float* out, int64_t rows, int64_t columns, float divisor) {
  for (int64_t row = 0; row < rows; ++row)
    out[row] = ReduceRow<kOp>(in + row * columns, columns)[0] / divisor;
}

template <ReduceOp kOp, int kVectors, class Access>
void Down(const float* in, int64_t rows, int64_t row_stride, Access access,
          Vec (&result)[kVectors]) {
  if (rows > kMaxRunningTerms) {
    Vec lower[kVectors];
    Down<kOp>(in, rows / 2, row_stride, access, result);
    Down<kOp>(in + rows / 2 * row_stride, rows - rows / 2, row_stride, access, lower);
    RUNNEL_UNROLL for (int v = 0; v < kVectors; ++v) result[v] = Combine<kOp>(result[v], lower[v]);
    return;
  }
  Vec sums[kVectors];
  RUNNEL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = Neutral<kOp>();
  for (int64_t row = 0; row < rows; ++row) {
    RUNNEL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        Combine<kOp>(sums[v], access.Load(in + row * row_stride + v * kLanes));
  }
  RUNNEL_UNROLL for (int v = 0; v < kVectors; ++v) result[v] = sums[v];
}

template <ReduceOp kOp>
void Columns(const float* in, float* out, int64_t rows, int64_t columns, int64_t row_stride,
             float divisor) {
  constexpr int kVectors = 8;
  int64_t column = 0;
  for (; column + kVectors * kLanes <= columns; column += kVectors * kLanes) {
    Vec result[kVectors];
    Down<kOp>(in + column, rows, row_stride, Whole(), result);
    RUNNEL_UNROLL for (int v = 0; v < kVectors; ++v)
        Store(out + column + v * kLanes, result[v] / divisor);
  }
  ForEachVec(columns - column, [&](int64_t i, auto access) {
    Vec result[1];
    Down<kOp>(in + column + i, rows, row_stride, access, result);
    access.Store(out + column + i, result[0] / divisor);
  });
}

// Short rows make long chains of dependent instructions, so each pass of a softmax covers several.
constexpr int64_t kBatch = 16;

// Rows of at most one vector stay out of the output until they are done, since a partial store
// stalls the next load that is near it.
void NarrowSoftmax(const float* in, float* out, int64_t rows, const Part access, bool log) {
  Vec values[kBatch];
  Vec sums[kBatch];
  for (int64_t r = 0; r < rows; ++r) {
    const Vec x = access.Or(access.Load(in + r * access.count), Splat(-kInfinity));
    values[r] = x - AcrossLanes<ReduceOp::kMax>(x);
  }
  for (int64_t r = 0; r < rows; ++r) {
    const Vec power = ExpUpToOne(values[r]);
    sums[r] = AcrossLanes<ReduceOp::kSum>(power);
    if (!log) values[r] = power;
  }
  for (int64_t r = 0; r < rows; ++r)
    access.Store(out + r * access.count, log ? values[r] - plog(sums[r]) : values[r] / sums[r]);
}

}  // namespace

void Softmax(const float* in, float* out, int64_t rows, int64_t columns, bool log) {
  for (int64_t first = 0; first < rows;
       first += kBatch, in += kBatch * columns, out += kBatch * columns) {
    const int64_t count = Least(kBatch, rows - first);
    if (columns <= kLanes) {
      NarrowSoftmax(in, out, count, {columns}, log);
      continue;
    }
    Vec largest[kBatch];
    Vec sums[kBatch];
    for (int64_t r = 0; r < count; ++r)
      largest[r] = ReduceRow<ReduceOp::kMax>(in + r * columns, columns);
    for (int64_t r = 0; r < count; ++r) {
      sums[r] = Reduce<ReduceOp::kSum>(0, columns,
                                       [from = in + r * columns, to = out + r * columns,
                                        top = largest[r], log](int64_t i, auto access) {
                                         const Vec shifted = access.Load(from + i) - top;
                                         const Vec power = ExpUpToOne(shifted);
                                         access.Store(to + i, log ? shifted : power);
                                         return power;
                                       });
    }
    for (int64_t r = 0; r < count; ++r) {
      float* const to = out + r * columns;
      const Vec factor = log ? Splat(1) : 1 / sums[r];
      const Vec offset = log ? plog(sums[r]) : Splat(0);
      ForEachVec(columns, [&](int64_t i, auto access) {
        access.Store(to + i, access.Load(to + i) * factor - offset);
      });
    }
  }
}

void LayerNorm(const float* in, float* out, int64_t rows, int64_t columns, float epsilon,
               bool centered, const float* scale, const float* shift) {
  const auto count = static_cast<float>(columns);
  // Each of the three steps waits for the last. Short rows take each step together, so that the
  // processor can overlap them.
  constexpr int64_t kMaxTogether = 8;
  constexpr int64_t kFloatsTogether = 2048;
  const int64_t together = Least(kMaxTogether, 1 + kFloatsTogether / (columns + 1));
  for (int64_t row = 0; row < rows; row += together) {
    const auto for_each_row = [&](auto body) RUNNEL_ALWAYS {
      for (int64_t r = 0; r < Least(together, rows - row); ++r) body(r, (row + r) * columns);
    };
    Vec means[kMaxTogether];
    Vec factors[kMaxTogether];
    for_each_row([&](int64_t r, int64_t at) {
      means[r] = centered ? ReduceRow<ReduceOp::kSum>(in + at, columns) / count : Vec{};
    });
    for_each_row([&](int64_t r, int64_t at) {
      const auto square = [from = in + at, mean = means[r]](int64_t i, auto access) {
        const Vec centred = access.Load(from + i) - mean;
        return centred * centred;
      };
      factors[r] = 1 / psqrt(Reduce<ReduceOp::kSum>(0, columns, square) / count + epsilon);
    });
    for_each_row([&](int64_t r, int64_t at) {
      ForEachVec(columns, [=, mean = means[r], factor = factors[r]](int64_t i, auto access) {
        access.Store(out + at + i,
                     (access.Load(in + at + i) - mean) * factor * access.Load(scale + i) +
                         access.Load(shift + i));
      });
    });
  }
}

void ReduceRows(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                float divisor) {
  static constexpr decltype(&Rows<ReduceOp::kSum>) kByOp[] = {
      Rows<ReduceOp::kSum>, Rows<ReduceOp::kMax>, Rows<ReduceOp::kMin>};
  kByOp[static_cast<int>(op)](in, out, rows, columns, divisor);
}

void ReduceColumns(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                   int64_t row_stride, float divisor) {
  static constexpr decltype(&Columns<ReduceOp::kSum>) kByOp[] = {
      Columns<ReduceOp::kSum>, Columns<ReduceOp::kMax>, Columns<ReduceOp::kMin>};
  kByOp[static_cast<int>(op)](in, out, rows, columns, row_stride, divisor);
}

}  // namespace runnel::internal::RUNNEL_ISA

// One row times a matrix that is read where it is, since packing it would cost more than the
// product.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// kVectors of y, for a B whose rows are contiguous. Even and odd rows have sums of their own.
template <int kVectors, class Access>
RUNNEL_INLINE void AddRows(const float* x, const float* b, int64_t stride, int64_t depth,
                           float factor, float* y, Access access) {
  Vec sums[2][kVectors] = {};
  const auto add = [&](int chain, int64_t k) RUNNEL_ALWAYS {
    Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
      sums[chain][v] += x[k] * access.Load(b + k * stride + v * kLanes);
    });
  };
  for (int64_t k = 0; k + 1 < depth; k += 2) Repeat<2>([&](int i) RUNNEL_ALWAYS { add(i, k + i); });
  if (depth % 2 == 1) add(0, depth - 1);
  Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
    access.Store(y + v * kLanes, (sums[0][v] + sums[1][v]) * factor);
  });
}

// Lane i of the result is the sum of the lanes of `parts[i]`.
template <int kCount = kLanes>
RUNNEL_INLINE Vec SumEach(Vec (&parts)[kLanes]) {
  if constexpr (kCount == 1) {
    return parts[0];
  } else {
    Repeat<kCount / 2>([&](int i) RUNNEL_ALWAYS {
      parts[i] = Zip<0>(parts[i], parts[i + kCount / 2]) + Zip<1>(parts[i], parts[i + kCount / 2]);
    });
    return SumEach<kCount / 2>(parts);
  }
}

// The products of x with `count` contiguous columns of B, at most a vector of them.
RUNNEL_INLINE Vec Dots(const float* x, const float* b, int64_t stride, int64_t depth,
                       int64_t count) {
  Vec parts[kLanes] = {};
  ForEachVec(depth, [&](int64_t k, auto access) RUNNEL_ALWAYS {
    const Vec factors = access.Load(x + k);
    const float* column = b + k;
    Repeat<kLanes>([&](int i) RUNNEL_ALWAYS {
      parts[i] += factors * access.Load(column);
      column = Opaque(i + 1 < count ? column + stride : column);
    });
  });
  return SumEach(parts);
}

}  // namespace

void RowProduct(const float* x, const PackSource& b, int64_t depth, int64_t columns, float factor,
                float* y) {
  int64_t n = 0;
  if (b.n_stride == 1) {
    for (; n + 4 * kLanes <= columns; n += 4 * kLanes)
      AddRows<4>(x, b.data + n, b.k_stride, depth, factor, y + n, Whole());
    ForEachVec(columns - n, [&](int64_t i, auto access) {
      AddRows<1>(x, b.data + n + i, b.k_stride, depth, factor, y + n + i, access);
    });
    return;
  }
  for (; n + kLanes <= columns; n += kLanes)
    Store(y + n, Dots(x, b.data + n * b.n_stride, b.n_stride, depth, kLanes) * factor);
  if (const int64_t left = columns - n; left > 0)
    Part{left}.Store(y + n, Dots(x, b.data + n * b.n_stride, b.n_stride, depth, left) * factor);
}

}  // namespace runnel::internal::RUNNEL_ISA

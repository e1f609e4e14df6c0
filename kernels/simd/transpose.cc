// Transposition, a square of vectors at a time.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// Each round of zips rotates the bits of an element's position by one.
template <int kRounds = __builtin_ctz(kLanes)>
RUNNEL_INLINE void TransposeSquare(Vec (&rows)[kLanes]) {
  Vec zipped[kLanes];
  Repeat<kLanes / 2>([&](int i) RUNNEL_ALWAYS {
    zipped[2 * i] = Zip<0>(rows[i], rows[i + kLanes / 2]);
    zipped[2 * i + 1] = Zip<1>(rows[i], rows[i + kLanes / 2]);
  });
  Repeat<kLanes>([&](int i) RUNNEL_ALWAYS { rows[i] = zipped[i]; });
  if constexpr (kRounds > 1) TransposeSquare<kRounds - 1>(rows);
}

RUNNEL_INLINE int64_t Count(Whole /*access*/) { return kLanes; }
RUNNEL_INLINE int64_t Count(Part access) { return access.count; }

}  // namespace

void Transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride) {
  ForEachVec(rows, [&](int64_t row, auto down) RUNNEL_ALWAYS {
    ForEachVec(columns, [&](int64_t column, auto across) RUNNEL_ALWAYS {
      Vec square[kLanes];
      const float* source = from + row * from_stride + column;
      Repeat<kLanes>([&](int i) RUNNEL_ALWAYS {
        square[i] = across.Load(source);
        if (i + 1 < Count(down)) source = Opaque(source + from_stride);
      });
      TransposeSquare(square);
      float* target = to + column * to_stride + row;
      Repeat<kLanes>([&](int i) RUNNEL_ALWAYS {
        if (i >= Count(across)) return;
        down.Store(target, square[i]);
        target = Opaque(target + to_stride);
      });
    });
  });
}

}  // namespace runnel::internal::RUNNEL_ISA

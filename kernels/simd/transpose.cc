// Transposition, a square of vectors at a time.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// Zip() within each group of four lanes, which every instruction set does in one step.
template <int kHalf>
RUNNEL_INLINE Vec ZipFours(Vec a, Vec b) {
  return Shuffle<[](int lane) {
    return lane / 4 * 4 + 2 * kHalf + lane % 4 / 2 + lane % 2 * kLanes;
  }>(a, b);
}

// Twice over, this transposes each 4x4 block in its place.
RUNNEL_INLINE void ZipRows(Vec (&rows)[kLanes]) {
  Repeat<kLanes / 4>([&](int group) RUNNEL_ALWAYS {
    Vec* const four = rows + 4 * group;
    const Vec zipped[] = {ZipFours<0>(four[0], four[2]), ZipFours<1>(four[0], four[2]),
                          ZipFours<0>(four[1], four[3]), ZipFours<1>(four[1], four[3])};
    Repeat<4>([&](int i) RUNNEL_ALWAYS { four[i] = zipped[i]; });
  });
}

// Takes blocks of kSize that are transposed in their places, and mirrors them in the diagonal.
template <int kSize>
RUNNEL_INLINE void SwapBlocks(Vec (&rows)[kLanes]) {
  if constexpr (kSize < kLanes) {
    Repeat<kLanes>([&](int i) RUNNEL_ALWAYS {
      if ((i & kSize) != 0) return;
      const Vec a = rows[i];
      const Vec b = rows[i + kSize];
      rows[i] =
          Shuffle<[](int lane) { return (lane & kSize) == 0 ? lane : kLanes + lane - kSize; }>(a,
                                                                                               b);
      rows[i + kSize] =
          Shuffle<[](int lane) { return lane + ((lane & kSize) == 0 ? kSize : kLanes); }>(a, b);
    });
    SwapBlocks<2 * kSize>(rows);
  }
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
      ZipRows(square);
      ZipRows(square);
      SwapBlocks<4>(square);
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

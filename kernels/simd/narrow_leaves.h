// What the NarrowKernels of one instruction set are made of.

#ifndef RUNNEL_KERNELS_SIMD_NARROW_LEAVES_H_
#define RUNNEL_KERNELS_SIMD_NARROW_LEAVES_H_

#include "kernels/simd/leaves.h"  // IWYU pragma: export
#include "kernels/simd/narrow.h"  // IWYU pragma: export

namespace runnel::internal::RUNNEL_ISA {

using Words = Mask;
using UnsignedWords = uint32_t __attribute__((vector_size(sizeof(Vec))));

// The nearest bfloat16, in the low half of each word.
RUNNEL_INLINE Words RoundToBFloat16(Vec x) {
  const auto bits = reinterpret_cast<UnsignedWords>(x);
  const UnsignedWords rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  // NOLINTNEXTLINE(misc-redundant-expression)
  return x != x ? Words{} + 0x7FC0 : reinterpret_cast<Words>(rounded);
}

// Calls `store(address, floats)` for each vector of row `row`, with the place that its elements
// have as Ts. It may write a whole vector's worth. A line of zeros follows the row.
template <class T>
RUNNEL_INLINE void ConvertRow(const FloatRows& from, const NarrowRows& to, int64_t row,
                              auto store) {
  T* at = reinterpret_cast<T*>(to.words + row * to.stride);
  const int64_t length = from.run_length;
  for (int64_t run = 0; run < from.run_count; ++run, at += length) {
    const float* const x = from.starts[row] + from.runs[run];
    ForEachVec(length,
               [&](int64_t i, auto access) RUNNEL_ALWAYS { store(at + i, access.Load(x + i)); });
  }
  __builtin_memset(at, 0, NarrowRows::kLineWords * sizeof(int32_t));
}

void CopyRows(const FloatRows& from, const NarrowRows& to);
void QuantizeToBytes(const FloatRows& from, const NarrowRows& to);
void QuantizeToShorts(const FloatRows& from, const NarrowRows& to);

void RoundPanel(const float* from, int64_t depth, int32_t* panel, int64_t panel_size);
void QuantizePanel(const float* from, int64_t depth, int32_t* panel, int64_t panel_size);

// A part of a block's result.
struct NarrowTile {
  int64_t row;
  int64_t column;  // Where a panel starts.
  int rows;
  int vectors;
};

// Each turns `sums`, row by row, into that part of C: floats, and products of units.
void FinishFloats(const NarrowBlock& block, NarrowTile tile, const Words* sums);
void FinishUnits(const NarrowBlock& block, NarrowTile tile, const Words* sums);

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_NARROW_LEAVES_H_

// The leaf loops of the matrix product in bfloat16 and int8. See simd.h for the rules they follow,
// and kernels/narrow_panels.h for the layout of B.

#ifndef RUNNEL_KERNELS_SIMD_NARROW_H_
#define RUNNEL_KERNELS_SIMD_NARROW_H_

#include <cstdint>

#include "kernels/simd/simd.h"

namespace runnel::internal {

// Rows of floats, each made of runs as in a GemmBlock.
struct FloatRows {
  const float* const* starts;
  const int64_t* runs;
  int64_t run_count;
  int64_t run_length;
  float step = 0;  // If set, int8 takes this step for each row whose range it covers.
};

// Rows of A as a NarrowKernel multiplies them. For int8, each is quantized by its own range: an
// element q stands for (q - zeros[row]) * steps[row]. So no row's result depends on another row.
// It is from 0 to 255, or from -128 to 127 where the processor's dot product takes signed bytes.
struct NarrowRows {
  static constexpr int64_t kLineWords = 16;
  static constexpr int64_t kReadTogether = 32;

  // Has room for a multiple of kReadTogether rows, and one more line.
  int32_t* words;
  int64_t stride;
  int64_t count;
  // These have room for a multiple of kReadTogether too.
  float* steps;
  float* zeros;
};

// C = Finish(A * B), for some panels of B at their whole depth.
struct NarrowBlock {
  NarrowRows a;
  const int32_t* b;
  const int32_t* next_b;  // As many panels that come next, to prefetch.
  int64_t words;          // Down a column of B, without the padding.
  int64_t panel_size;
  float* c;
  int64_t c_stride;
  int64_t columns;
  Finish finish;
  int32_t* spare;  // Aligned, with room for these panels widened. Or null.
};

struct NarrowKernel {
  int a_words;    // For each word of B. Two if B is widened in registers.
  int tile_rows;  // It is fastest with a multiple of this many rows.
  double gain;    // Roughly how many times as fast as float32 it multiplies.

  void (*convert)(const FloatRows& from, const NarrowRows& to);
  void (*multiply)(const NarrowBlock& block);
  // Makes a panel of B, but for its padding, from one of SimdTable::pack_panel. A column of
  // multiples of its smallest element, as quantized weights are, goes into int8 exactly if it fits.
  void (*narrow_panel)(const float* from, int64_t depth, int32_t* panel, int64_t panel_size);
};

// The fastest that `isa` has, whose panels are as wide as Simd(isa)'s.
const NarrowKernel& BFloat16Kernel(Isa isa);
const NarrowKernel& Int8Kernel(Isa isa);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_SIMD_NARROW_H_

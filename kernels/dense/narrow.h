// Weights in bfloat16 and int8: making them, and what multiplying by them costs.

#ifndef RUNNEL_KERNELS_DENSE_NARROW_H_
#define RUNNEL_KERNELS_DENSE_NARROW_H_

#include <cstdint>

#include "kernels/narrow_panels.h"
#include "kernels/op.h"
#include "kernels/simd/narrow.h"

namespace runnel::internal {

// Past this depth, a sum of products of int8 might not fit 32 bits.
inline constexpr int64_t kMaxInt8Depth = 64 << 10;

// The best for this processor. `element` is bfloat16 or int8.
const NarrowKernel& NarrowKernelFor(DType element);

// The type that a Gemm multiplies `weights` in: that of their panels, or else float32.
DType ElementOf(const TensorType& weights);

// What each of many rows costs one core, in float32 or a narrow type.
double RowNanoseconds(DType element, int64_t depth, int64_t columns);

// `source` as `panels`, whose width is the SimdTable's. For int8 it is finite.
absl::StatusOr<Value> PackNarrow(const PackSource& source, const NarrowPanels& panels,
                                 Allocator* allocator, const Threads& threads);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_NARROW_H_

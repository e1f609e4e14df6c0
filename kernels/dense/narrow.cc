#include "kernels/dense/narrow.h"

#include <algorithm>

#include "core/cpu.h"
#include "core/thread_pool.h"
#include "kernels/dense/gemm.h"

namespace runnel::internal {

const NarrowKernel& NarrowKernelFor(DType element) {
  static const Isa isa = EnableIsa(BestIsa());
  return element == DType::kInt8 ? Int8Kernel(isa) : BFloat16Kernel(isa);
}

DType ElementOf(const TensorType& weights) {
  return weights.storage.panel_width > 0 ? weights.stored_dtype() : DType::kFloat32;
}

double RowNanoseconds(DType element, int64_t depth, int64_t columns) {
  const SimdTable& simd = Simd();
  const auto products = [&](int64_t unit) {
    return 2 * static_cast<double>(depth + 1) * static_cast<double>(RoundUp(columns, unit)) /
           GemmRate();
  };
  if (element == DType::kFloat32) return products(simd.lanes);
  // For each vector that is converted or finished, and for the row itself.
  const bool quantizes = element == DType::kInt8;
  const double each = quantizes ? 1.2 : 0.6;
  const auto vectors =
      static_cast<double>(CeilDiv(depth, simd.lanes) + CeilDiv(columns, simd.lanes));
  return products(simd.panel_width) / NarrowKernelFor(element).gain + each * (vectors + 4);
}

absl::StatusOr<Value> PackNarrow(const PackSource& source, const NarrowPanels& panels,
                                 Allocator* allocator, const Threads& threads) {
  const auto [element, depth, columns, width] = panels;
  const NarrowKernel& kernel = NarrowKernelFor(element);
  ASSIGN_OR_RETURN(Value packed, Value::Allocate(element, panels.StoredShape(), allocator));
  const int64_t count = CeilDiv(columns, width);
  const int64_t lanes = threads.pool().threads();
  ASSIGN_OR_RETURN(const Value floats,
                   Value::Allocate(DType::kFloat32, {lanes, depth, width}, allocator));
  const auto pack = [&, depth = depth, columns = columns, width = width](int64_t begin, int64_t end,
                                                                         int lane) {
    float* const wide = floats.data<float>() + lane * depth * width;
    for (int64_t i = begin; i < end; ++i) {
      Simd().pack_panel(
          {source.data + i * width * source.n_stride, source.k_stride, source.n_stride}, depth,
          std::min(width, columns - i * width), wide);
      int32_t* const panel = packed.data<int32_t>() + i * panels.panel_size();
      std::fill(panel + panels.words() * width, panel + panels.padded_words() * width, 0);
      kernel.narrow_panel(wide, depth, panel, panels.panel_size());
    }
  };
  threads.ParallelForLanes(count, static_cast<double>(depth * width), pack);
  return packed;
}

}  // namespace runnel::internal

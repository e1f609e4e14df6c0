// The functions of one SimdTable, which describes them.

#ifndef RUNNEL_KERNELS_SIMD_LEAVES_H_
#define RUNNEL_KERNELS_SIMD_LEAVES_H_

#include "kernels/simd/vec.h"  // IWYU pragma: export

namespace runnel::internal::RUNNEL_ISA {

inline constexpr int kPanelWidth = 2 * kLanes;

// Twelve sums cover the latency of two FMA units, and leave room for the operands in 16 registers.
inline constexpr int kTileRows = 6;

void Gemm(const GemmBlock& block);
void PackPanel(const PackSource& source, int64_t depth, int64_t columns, float* panel);
void Window(const WindowRow& row);
void WinogradInput(const WinogradTile& tile, const float* image, float* planes);
void WinogradOutput(const WinogradTile& tile, const float* planes, const Finish& finish,
                    float* image);
void WinogradFilter(int size, const float* taps, int64_t tap_stride, int64_t count, float* planes,
                    int64_t plane_stride);
void Map(const MapInstruction* code, int count, const MapRegister* registers, int64_t rows,
         int64_t columns);
void Softmax(const float* in, float* out, int64_t rows, int64_t columns, bool log);
void LayerNorm(const float* in, float* out, int64_t rows, int64_t columns, float epsilon,
               const float* scale, const float* shift);
void ReduceRows(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                float divisor);
void ReduceColumns(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                   int64_t row_stride, float divisor);

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_LEAVES_H_

// The functions of one SimdTable, which describes them.

#ifndef RUNNEL_KERNELS_SIMD_LEAVES_H_
#define RUNNEL_KERNELS_SIMD_LEAVES_H_

#include "kernels/simd/vec.h"  // IWYU pragma: export

namespace runnel::internal::RUNNEL_ISA {

inline constexpr int kFloatsPerLine = 16;
inline constexpr int kPanelWidth = 2 * kLanes;

// Twelve sums cover the latency of two FMA units, and leave room for the operands in 16 registers.
inline constexpr int kTileRows = 6;

// With 16 registers, twelve sums, these three vectors and a factor take them all.
inline constexpr int kAttentionVectors = kRegisters == 32 ? 4 : 3;

void Gemm(const GemmBlock& block);
void PackPanel(const PackSource& source, int64_t depth, int64_t columns, float* panel);
void RowProduct(const float* x, const PackSource& b, int64_t depth, int64_t columns, float factor,
                float* y);
void Transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride);
void ScoreKeys(const AttentionBlock& block);
void WeighValues(const AttentionBlock& block);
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
               bool centered, const float* scale, const float* shift);
void ReduceRows(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                float divisor);
void ReduceColumns(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                   int64_t row_stride, float divisor);

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_LEAVES_H_

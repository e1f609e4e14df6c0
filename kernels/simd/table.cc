#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {

extern const SimdTable kTable = {
    .lanes = kLanes,
    .panel_width = kPanelWidth,
    .tile_rows = kTileRows,
    .attention_width = kAttentionVectors * kLanes,
    .gemm_rate = kGemmRate,
    .gemm = Gemm,
    .pack_panel = PackPanel,
    .row_product = RowProduct,
    .transpose = Transpose,
    .score_keys = ScoreKeys,
    .weigh_values = WeighValues,
    .window_row = Window,
    .winograd_input = WinogradInput,
    .winograd_output = WinogradOutput,
    .winograd_filter = WinogradFilter,
    .map = Map,
    .softmax = Softmax,
    .layer_norm = LayerNorm,
    .reduce_rows = ReduceRows,
    .reduce_columns = ReduceColumns,
};

}  // namespace runnel::internal::RUNNEL_ISA

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {

extern const SimdTable kTable = {
    .lanes = kLanes,
    .panel_width = kPanelWidth,
    .tile_rows = kTileRows,
    .gemm = Gemm,
    .pack_panel = PackPanel,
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

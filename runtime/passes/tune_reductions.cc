// A float32 reduction over neighbouring dimensions runs on the vector loops.
//
//   Mean(x: [8,7,7,64], axes = [1,2])   =>   _Reduce(x, count = 49, inner = 64)

#include "kernels/simd/simd.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {

absl::Status TuneReductions(Graph& graph) {
  for (Node* node : graph.Snapshot()) {
    if (!IsFloatOp(*node) || !IsAnyOf(*node, {"Sum", "Mean", "Max", "Min"})) continue;
    const std::optional<ReducedRange> range = FindReducedRange(*node);
    if (!range || range->count == 1) continue;
    const ReduceOp kind = node->Is("Max")   ? ReduceOp::kMax
                          : node->Is("Min") ? ReduceOp::kMin
                                            : ReduceOp::kSum;
    const Attrs attrs = {{"kind", static_cast<int>(kind)},
                         {"average", node->Is("Mean")},
                         {"count", range->count},
                         {"inner", range->inner},
                         {"shape", node->types[0].shape}};
    RETURN_IF_ERROR(Substitute(graph, *node, "_Reduce", {node->inputs[0]}, attrs).status());
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

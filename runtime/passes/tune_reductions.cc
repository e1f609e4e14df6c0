// A float32 reduction over neighbouring dimensions runs on the vector loops.
//
//   Mean(x: [8,7,7,64], axes = [1,2])   =>   _Reduce(x, count = 49, inner = 64)

#include "kernels/simd/simd.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {

absl::Status TuneReductions(Graph& graph, Environment& environment) {
  const Pattern x;
  return Rewrite(graph, environment, Is("Sum|Mean|Max|Min", {x, Pattern()}), [&](Rewriter& m) {
    const Node& node = m.root();
    const std::optional<ReducedRange> range = FindReducedRange(node);
    if (!IsFloatOp(node) || !range || range->count == 1) return Port();
    const ReduceOp kind = node.Is("Max")   ? ReduceOp::kMax
                          : node.Is("Min") ? ReduceOp::kMin
                                           : ReduceOp::kSum;
    return m.Add("_Reduce", {m[x]},
                 {{"kind", static_cast<int>(kind)},
                  {"average", node.Is("Mean")},
                  {"count", range->count},
                  {"inner", range->inner},
                  {"shape", node.types[0].shape}});
  });
}

}  // namespace runnel::internal

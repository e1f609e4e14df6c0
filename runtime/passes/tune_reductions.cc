// A float32 reduction over neighbouring dimensions runs on the vector loops.
//
//   Mean(x: [8,7,7,64], axes = [1,2])   =>   _Reduce(x, [1,2], of = "Mean")

#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {

absl::Status TuneReductions(Graph& graph, Environment& environment) {
  const Pattern x;
  return Rewrite(graph, environment, Is("Sum|Mean|Max|Min", {x, Pattern()}), [&](Rewriter& m) {
    const Node& node = m.root();
    // One that would expand again is left alone, where the sizes tell.
    const std::optional<ReducedRange> range = FindReducedRange(node);
    const bool suits =
        m[x].shape() ? range && range->count > 1 : m[x].sizes() && node.types[0].sizes();
    if (!IsFloatOp(node) || !suits) return Port();
    return m.Add("_Reduce", node.inputs,
                 {{"of", std::string(node.op->name)}, {"keep_dims", node.attr("keep_dims")}});
  });
}

}  // namespace runnel::internal

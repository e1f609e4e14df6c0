// Large weights that only matrix products and convolutions read go into the GEMM's panels for good,
// so that the model holds one copy of them and not two.
//
//   MatMul(x, w)   =>   MatMul(x, <w in panels>, in_panels)

#include <algorithm>

#include "kernels/dense/fusion.h"
#include "kernels/dense/held_weights.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

bool TakesPanels(const Node* reader, Port weights) {
  if (reader == nullptr || std::ranges::count(reader->inputs, weights) != 1 ||
      reader->inputs.size() < 2 || reader->inputs[1] != weights)
    return false;
  if (IsTunedConvolution(*reader)) return !reader->Is("DepthwiseConv2dNative");
  return IsTunedMatMul(*reader) && weights.shape()->rank() == 2 &&
         reader->attr(reader->Is("MatMul") ? "transpose_b" : "adj_y").ints[0] == 0;
}

}  // namespace

absl::Status PackHeldWeights(Graph& graph, const Environment& environment) {
  for (const auto& node : graph.nodes()) {
    const Attr* held = node->op == nullptr ? node->attrs.Find("value") : nullptr;
    const auto takes = [&](const Node* reader) { return TakesPanels(reader, node->output()); };
    if (held == nullptr || held->opaque == nullptr || !std::ranges::all_of(node->readers, takes))
      continue;
    ASSIGN_OR_RETURN(node->value,
                     static_cast<const HeldWeights*>(held->opaque.get())->Panels(environment));
    for (Node* reader : node->readers) {
      Fusion fusion = Fusion::Of(reader->attr("fusion"));
      fusion.in_panels = true;
      reader->attrs.Set("fusion", fusion.AsAttr());
    }
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

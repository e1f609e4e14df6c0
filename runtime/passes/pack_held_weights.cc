// Large weights that only matrix products and convolutions read go into the GEMM's panels for good,
// so that the model holds one copy of them and not two.
//
//   MatMul(x, w)   =>   MatMul(x, <w in panels>)

#include <algorithm>

#include "kernels/dense/gemm.h"
#include "kernels/held_weights.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

bool TakesPanels(const Node* reader, Port weights) {
  if (reader == nullptr || std::ranges::count(reader->inputs, weights) != 1 ||
      reader->inputs.size() < 2 || reader->inputs[1] != weights)
    return false;
  if (IsTunedConvolution(*reader)) return !reader->Is("DepthwiseConv2dNative");
  return IsTunedMatMul(*reader) && weights.shape()->rank() == 2 && !TransposesB(*reader);
}

}  // namespace

absl::Status PackHeldWeights(Graph& graph, Environment& environment) {
  const Storage panels{.panel_width = Simd().panel_width};
  const auto pack = [&](const Value& plain) -> absl::StatusOr<Value> {
    const Shape& shape = plain.shape();
    ASSIGN_OR_RETURN(Value packed, Value::Allocate(DType::kFloat32, shape, environment.allocator));
    PackMatrix({plain.data<float>(), shape.back(), 1}, shape.outer(), shape.back(),
               packed.data<float>(), Threads(environment.pool));
    return packed;
  };
  for (const auto& node : graph.nodes()) {
    const Attr* held = node->op == nullptr ? node->attrs.Find("value") : nullptr;
    const auto takes = [&](const Node* reader) { return TakesPanels(reader, node->output()); };
    if (held == nullptr || !held->Holds<HeldWeights>() ||
        node->value.shape().back() % panels.panel_width != 0 ||
        !std::ranges::all_of(node->readers, takes))
      continue;
    ASSIGN_OR_RETURN(node->value, held->As<HeldWeights>()->In(panels, pack));
    node->types[0].storage = panels;
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

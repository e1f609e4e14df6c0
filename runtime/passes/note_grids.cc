// A quantization-aware model rounds each layer's input to multiples of a step that it has learned.
// Under int8 the product is told that step, and then quantizing its input loses nothing more.
//
//   MatMul(Mul(Floor(x), step), w)   =>   the same, with Fusion::input_step

#include <cmath>
#include <memory>

#include "kernels/dense/fusion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// What all the elements of `x` are multiples of, if that is known.
std::optional<float> StepOf(Port x) {
  while ((x.node->flags & kReshapes) != 0 ||
         x.node->IsAnyOf({"MaxPool", "Pad", "Transpose", "Relu"}))
    x = x.node->inputs[0];
  if (!x.node->Is("Mul")) return std::nullopt;
  for (const int i : {0, 1}) {
    const std::optional<float> step = ConstantFloat(x.node->inputs[1 - i]);
    if (step && std::isnormal(*step) && x.node->inputs[i].node->IsAnyOf({"Floor", "Round", "Rint"}))
      return std::abs(*step);
  }
  return std::nullopt;
}

}  // namespace

absl::Status NoteGrids(Graph& graph, Environment& environment) {
  if (environment.precision != Precision::kInt8) return absl::OkStatus();
  const Pattern layer = Pattern().Where([](Port port) {
    const Node& node = *port.node;
    return (IsTunedMatMul(node) || IsTunedConvolution(node)) &&
           node.inputs[1].constant() != nullptr;
  });
  return Rewrite(graph, environment, layer, [](Rewriter& m) {
    const Node& node = m.root();
    const auto fusion = std::make_shared<Fusion>(Fusion::Of(node.attr("fusion")));
    const std::optional<float> step = StepOf(node.inputs[0]);
    if (!step || fusion->input_step == *step) return Port();
    fusion->input_step = *step;
    return m.AddLike(node, node.inputs, {{"fusion", Attr::Native(fusion)}});
  });
}

}  // namespace runnel::internal

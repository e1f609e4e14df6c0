// A recurrent layer projects each step's input by the same weights. That leaves the loop as one
// product over all the steps, which reads the weights once instead of once a step.
//
//   While(list = FromTensor(x)) { MatMul(GetItem(list, i), w) }
//     =>   While(y = BatchMatMul(x, w)) { Gather(y, i) }

#include <algorithm>

#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

absl::Status Hoist(Graph& graph, Node& loop, Node& product) {
  if (!product.Is("MatMul") || !IsTunedMatMul(product) || product.inputs[1].constant() == nullptr)
    return absl::OkStatus();
  const Node& read = *product.inputs[0].node;
  if (!read.Is("TensorListGetItem")) return absl::OkStatus();
  Graph& body = *loop.bodies[1];
  const size_t input = std::ranges::find(body.inputs, read.inputs[0].node) - body.inputs.begin();
  if (input < loop.types.size() || input >= loop.inputs.size())
    return absl::OkStatus();  // Not invariant.
  const Node& source = *loop.inputs[input].node;
  if (!source.Is("TensorListFromTensor") || source.inputs[0].dtype() != DType::kFloat32)
    return absl::OkStatus();

  const Node origin{.name = product.name, .label = product.label, .guard = loop.guard};
  ASSIGN_OR_RETURN(Node * steps, graph.Add("EnsureShape", {source.inputs[0]},
                                           {{"shape", PartialShape(Shape{-1, -1, -1})}}, origin));
  ASSIGN_OR_RETURN(
      Node * projected,
      graph.Add("BatchMatMulV2", {steps->output(), graph.CopyConstant(product.inputs[1])},
                {{"adj_y", product.attr("transpose_b")}}, origin));
  loop.inputs.push_back(projected->output());
  loop.bodies[0]->AddInput({DType::kFloat32});
  const Port inside = body.AddInput({DType::kFloat32});
  const Port scalar = body.AddConstant(Value::Of<int32_t>({0}, {}));
  ASSIGN_OR_RETURN(Node * index, body.Add("Reshape", {read.inputs[1], scalar}, {}, product));
  return Substitute(body, product, "Gather", {inside, index->output()}, {}).status();
}

}  // namespace

absl::Status HoistProjections(Graph& graph) {
  for (Node* loop : graph.Snapshot()) {
    if (!loop->Is("_While")) continue;
    graph.NoteEdit();
    for (Node* node : loop->bodies[1]->Snapshot()) RETURN_IF_ERROR(Hoist(graph, *loop, *node));

    // Drop the invariants that nothing reads now, so that the old list is not even made.
    for (const auto& body : loop->bodies) body->Tidy();
    for (auto i = std::ssize(loop->inputs) - 1; i >= std::ssize(loop->types); --i) {
      if (!std::ranges::all_of(loop->bodies,
                               [&](auto& body) { return body->inputs[i]->readers.empty(); }))
        continue;
      loop->inputs.erase(loop->inputs.begin() + i);
      for (const auto& body : loop->bodies) body->inputs.erase(body->inputs.begin() + i);
    }
    for (const auto& body : loop->bodies) body->Tidy();
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

// A recurrent layer projects each step's input by the same weights. That leaves the loop as one
// product over all the steps, which reads the weights once instead of once a step.
//
//   While(list = FromTensor(x)) { MatMul(GetItem(list, i), w) }
//     =>   While(y = BatchMatMul(x, w)) { Gather(y, i) }

#include <algorithm>

#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

absl::Status Hoist(Graph& graph, Environment& environment, Node& loop) {
  Graph& body = *loop.bodies[1];
  const Pattern list;
  const Pattern index;
  const Pattern weights = Pattern().Where([](Port port) { return port.constant() != nullptr; });
  const Pattern product =
      Is("MatMul", {Is("TensorListGetItem", {list, index, Pattern()}), weights});
  Builder outside(graph, environment, loop);
  RETURN_IF_ERROR(Rewrite(body, environment, product, [&](Rewriter& m) {
    const size_t input = std::ranges::find(body.inputs, m[list].node) - body.inputs.begin();
    const bool invariant = input >= loop.types.size() && input < loop.inputs.size();
    if (!invariant || !IsTunedMatMul(m.root())) return Port();
    const Node& source = *loop.inputs[input].node;
    if (!source.Is("TensorListFromTensor") || source.inputs[0].dtype() != DType::kFloat32)
      return Port();

    outside.NameAfter(m.root());
    const Port steps = outside.Add("EnsureShape", {source.inputs[0]},
                                   {{"shape", PartialShape(Shape{-1, -1, -1})}});
    const Port projected = outside.Add("BatchMatMulV2", {steps, graph.CopyConstant(m[weights])},
                                       {{"adj_y", TransposesB(m.root())}});
    if (!projected) return Port();
    loop.inputs.push_back(projected);
    loop.bodies[0]->AddInput({DType::kFloat32});
    return m.Add("Gather", {body.AddInput({DType::kFloat32}), m.Reshape(m[index], {})});
  }));
  return outside.status();
}

}  // namespace

absl::Status HoistProjections(Graph& graph, Environment& environment) {
  for (Node* loop : graph.Snapshot()) {
    if (!loop->Is("_While") || loop->types.empty()) continue;
    graph.NoteEdit();
    RETURN_IF_ERROR(Hoist(graph, environment, *loop));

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

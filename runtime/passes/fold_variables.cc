// Weights that a graph only reads become constants, so that they are folded and packed like any.
//
//   MatMul(x, ReadVariableOp(w))   =>   MatMul(x, <the value that w has now>)
//
// Giving a variable its own value is no write. Keras on JAX does so with all that it does not
// train.

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

void ForEachGraph(Graph& graph, absl::FunctionRef<void(Graph&)> visit) {
  for (const auto& node : graph.nodes()) {
    for (const auto& body : node->bodies) ForEachGraph(*body, visit);
  }
  visit(graph);
}

const Variable* VariableAt(Port handle) {
  const Value* value = handle.constant();
  if (value == nullptr || value->size() != 1) return nullptr;
  return dynamic_cast<const Variable*>(value->data<Handle>()->get());
}

struct Writes {
  absl::flat_hash_set<const Variable*> variables;
  bool unknown = false;  // Something writes through a handle that only a Run will know.
  bool any = false;      // Tables count too.
};

bool AssignsItsOwnValue(const Node& node) {
  if (!node.Is("AssignVariableOp")) return false;
  const Port value = BeforeReshapes(node.inputs[1]);
  const Variable* const variable = VariableAt(node.inputs[0]);
  return variable != nullptr && value.node->Is("ReadVariableOp") &&
         VariableAt(value.node->inputs[0]) == variable && value.type() == node.inputs[1].type();
}

Writes FindWrites(Graph& top) {
  Writes writes;
  ForEachGraph(top, [&](Graph& graph) {
    for (const auto& node : graph.nodes()) {
      if ((node->flags & kHasEffect) == 0 || !node->bodies.empty() || AssignsItsOwnValue(*node))
        continue;
      for (const Port& input : node->inputs) {
        if (input.dtype() != DType::kResource) continue;
        writes.any = true;
        writes.unknown |= input.constant() == nullptr;
        if (const Variable* variable = VariableAt(input)) writes.variables.insert(variable);
      }
    }
  });
  return writes;
}

}  // namespace

VariableUse FoldVariables(Graph& graph, absl::FunctionRef<bool(const Variable*)> may_fold) {
  const Writes writes = FindWrites(graph);
  VariableUse use{.writes = writes.unknown || !writes.variables.empty(),
                  .writes_state = writes.any};
  if (writes.unknown) return use;

  absl::flat_hash_map<const Variable*, Value> values;
  ForEachGraph(graph, [&](Graph& part) {
    for (Node* node : part.Snapshot()) {
      // Tidy() drops a node that has no effect and that nothing reads.
      if (AssignsItsOwnValue(*node) && !writes.variables.contains(VariableAt(node->inputs[0])))
        node->flags &= ~kHasEffect;
      const Variable* variable = node->Is("ReadVariableOp") ? VariableAt(node->inputs[0]) : nullptr;
      if (variable == nullptr || writes.variables.contains(variable) || !may_fold(variable))
        continue;
      const auto [entry, first] = values.try_emplace(variable);
      if (first) {
        use.folded.push_back({variable, variable->version()});  // Before the read, to be safe.
        entry->second = variable->Read().value_or(Value());
      }
      if (entry->second.dtype() == node->types[0].dtype) {
        part.Replace(node->output(), part.AddConstant(entry->second));
      }
    }
    part.Tidy();
  });
  return use;
}

}  // namespace runnel::internal

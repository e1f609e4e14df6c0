// Synchronous data-parallel training, as a rewrite of the step:
//
//   _FusedApply(a, ga, b, gb)       =>   _FusedApply(a, ma, b, mb)  with  ma, mb = _Average(ga, gb)
//   SparseApply(e, rows, indices)   =>   SparseApply(e, _GatherRows(rows, indices))
//
// Each new node takes a token from the one before, so that all processes meet them in one order.

#include "runtime/passes/share_gradients.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "kernels/train/rules.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

absl::Status Refusal(const Node& node, std::string_view why) {
  return AtNode(
      Unsupported(why, ", so the processes would drift apart; train this graph in one process"),
      node.name, node.label);
}

const UpdateRule* RuleOf(const Node& node) {
  return internal::RuleOf(node.Is("_FusedApply") ? node.attr("op").AsString() : node.op->name);
}

bool WritesResource(const Node& node) {
  if ((node.flags & kHasEffect) == 0) return false;
  for (const auto& body : node.bodies) {
    for (const auto& inner : body->nodes()) {
      if (WritesResource(*inner)) return true;
    }
  }
  return node.bodies.empty() && std::ranges::count(node.inputs, DType::kResource, &Port::dtype) > 0;
}

// The Apply nodes, if nothing else that is written depends on the data or on random numbers.
absl::StatusOr<std::vector<Node*>> FindUpdates(const Graph& graph, int data_inputs) {
  std::vector<bool> differs(graph.nodes().size());
  for (int i = 0; i < data_inputs; ++i) differs[graph.inputs[i]->id] = true;
  std::vector<Node*> updates;
  for (const auto& node : graph.nodes()) {
    if (node->op == nullptr) continue;
    const auto varies = [&](Port port) { return port && differs[port.node->id]; };
    const bool random =
        node->stateful() && std::ranges::count(node->inputs, DType::kResource, &Port::dtype) == 0;
    differs[node->id] = random || varies(node->guard) || std::ranges::any_of(node->inputs, varies);
    if (RuleOf(*node) != nullptr && !node->guard) {
      updates.push_back(node.get());
    } else if (differs[node->id] && WritesResource(*node)) {
      return Refusal(
          *node,
          "it updates a variable from the data, and is not an Apply op that runs in every step");
    }
  }
  if (updates.empty())
    return Unsupported(
        "the step has no Apply op, so there are no gradients to share; train it in one process");
  return updates;
}

}  // namespace

absl::Status ShareGradients(Graph& graph, Environment& environment, int data_inputs,
                            const std::shared_ptr<const Exchange>& exchange) {
  RETURN_IF_ERROR(FuseUpdates(graph, environment));
  graph.Tidy();
  ASSIGN_OR_RETURN(const std::vector<Node*> updates, FindUpdates(graph, data_inputs));
  Port token = graph.AddConstant(Value::Scalar(true));
  const auto route = [&](const Op& op, const Node& update,
                         const std::vector<Port*>& ports) -> absl::Status {
    std::vector<Port> inputs = {token};
    for (const Port* port : ports) inputs.push_back(*port);
    const Attrs attrs = {{"N", std::ssize(ports)}, {"exchange", Attr::Native(exchange)}};
    ASSIGN_OR_RETURN(Node* const node,
                     graph.Add(op, std::move(inputs), attrs,
                               {.name = update.name, .label = std::string(op.name)}));
    node->flags |= kNeverFold;
    token = node->output(0);
    for (int i = 0; i < std::ssize(ports); ++i) *ports[i] = node->output(i + 1);
    return absl::OkStatus();
  };
  for (Node* update : updates) {
    const UpdateRule& rule = *RuleOf(*update);
    if (absl::StrContains(update->op->name, "Sparse")) {
      RETURN_IF_ERROR(route(GatherRowsOp(), *update,
                            {&update->inputs[rule.gradient], &update->inputs[rule.gradient + 1]}));
      continue;
    }
    std::map<DType, std::vector<Port*>> gradients;
    for (size_t i = rule.gradient; i < update->inputs.size();
         i += rule.variables + rule.scalars + 1) {
      gradients[update->inputs[i].dtype()].push_back(&update->inputs[i]);
    }
    for (const auto& [dtype, ports] : gradients)
      RETURN_IF_ERROR(route(AverageOp(), *update, ports));
  }
  graph.Tidy();
  return absl::OkStatus();
}

}  // namespace runnel::internal

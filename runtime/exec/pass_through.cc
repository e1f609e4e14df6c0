#include "runtime/exec/pass_through.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "runtime/exec/control_flow.h"

namespace runnel::internal {
namespace {

// A Program has no shapes yet, so it cannot go by kReshapes.
bool OnlyReshapes(const Node& node) {
  return node.Is("Reshape") || node.Is("Squeeze") || node.Is("ExpandDims") ||
         node.Is("EnsureShape");
}

}  // namespace

bool MayHandOn(const Node& node, int i) {
  if (node.Is("_Merge")) return true;
  const bool loop = node.Is("_While");
  if (!loop && !node.Is("_Case")) return false;
  if (loop && i < std::ssize(node.types)) return true;  // It may run no iteration.
  const int inside = loop ? i : i - 1;
  return inside >= 0 &&
         std::ranges::any_of(node.attr("programs").As<Programs>()->each,
                             [&](const auto& body) { return body->hands_on(inside); });
}

std::vector<bool> InputsHandedOn(const Graph& graph) {
  absl::flat_hash_set<const Node*> handed_on;
  for (const Port& output : graph.outputs) handed_on.insert(output.node);
  for (size_t id = graph.nodes().size(); id-- > 0;) {
    const Node& node = *graph.nodes()[id];
    if (OnlyReshapes(node) && handed_on.contains(&node)) handed_on.insert(node.inputs[0].node);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (MayHandOn(node, i)) handed_on.insert(node.inputs[i].node);
    }
  }
  std::vector<bool> result;
  result.reserve(graph.inputs.size());
  for (const Node* input : graph.inputs) result.push_back(handed_on.contains(input));
  return result;
}

}  // namespace runnel::internal

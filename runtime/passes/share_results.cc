// What a graph computes twice from the same inputs is computed once. Exports repeat a mask in each
// layer, and flatten a tensor anew for each dense layer that reads it.
//
//   MatMul(Reshape(x, s), a), MatMul(Reshape(x, s), b)   =>   MatMul(y, a), MatMul(y, b)

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "runtime/graph/sizes.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

// Larger constants are the same only if they are one piece of memory.
constexpr size_t kMaxComparedBytes = 256;

// What two nodes that give the same must agree in. The attributes are compared afterwards.
using Key = std::tuple<const Op*, std::vector<Port>, std::string>;

std::string ConstantKey(const Node& constant) {
  const Value& value = constant.value;
  const std::string type = constant.types[0].ToString();
  if (value.bytes() > kMaxComparedBytes || IsBoxed(value.dtype()))
    return absl::StrCat(type, "@", absl::Hex(value.data()));
  return absl::StrCat(type, "=", std::string_view(value.data<char>(), value.bytes()));
}

bool SameOptions(const Node& a, const Node& b) {
  const auto agrees = [](const Node& one, const Node& other) {
    return std::ranges::all_of(one.attrs.entries(), [&](const Attrs::Entry& entry) {
      if (!one.op->parsed->HasOption(entry.first)) return true;
      const Attr* const theirs = other.op->parsed->Find(other.attrs, entry.first);
      return theirs != nullptr && *theirs == entry.second;
    });
  };
  if (a.types != b.types) return false;
  return a.op == nullptr || (a.Is("_Sizes") ? SameFormula(a, b) : agrees(a, b) && agrees(b, a));
}

}  // namespace

absl::Status ShareResults(Graph& graph, Environment& /*environment*/) {
  // A few nodes for each key bound the search.
  constexpr size_t kMaxCandidates = 8;
  absl::flat_hash_map<Key, std::vector<Node*>> seen;
  std::vector<Node*> originals(graph.nodes().size());
  const auto original = [&](Port port) {
    return port ? originals[port.node->id]->output(port.index) : port;
  };
  for (const auto& node : graph.nodes()) {
    originals[node->id] = node.get();
    // Sharing a list would keep its readers from changing it in place.
    const auto boxed = [](const TensorType& type) {
      return type.dtype == DType::kVariant || type.dtype == DType::kResource;
    };
    const bool constant = node->value.has_value();
    if ((node->op == nullptr && !constant) || node->stateful() || (node->flags & kNeverFold) != 0 ||
        std::ranges::any_of(node->types, boxed))
      continue;
    std::vector<Port> inputs = {original(node->guard)};
    for (const Port& input : node->inputs) inputs.push_back(original(input));
    std::vector<Node*>& candidates =
        seen[{node->op, std::move(inputs), constant ? ConstantKey(*node) : ""}];
    const auto same =
        std::ranges::find_if(candidates, [&](Node* other) { return SameOptions(*node, *other); });
    if (same == candidates.end()) {
      if (candidates.size() < kMaxCandidates) candidates.push_back(node.get());
      continue;
    }
    originals[node->id] = *same;
    for (int i = 0; i < std::ssize(node->types); ++i)
      graph.Replace(node->output(i), (*same)->output(i));
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

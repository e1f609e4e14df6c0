// A training step's dense Apply ops of one kind become one step, in the place of the last:
//
//   ApplyAdam(a, ...); read b; ApplyAdam(b, ...)   =>   read b; _FusedApply(a, ..., b, ...)
//
// An update is delayed only past nodes that cannot see its variables.

#include <algorithm>
#include <list>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

struct Group {
  std::vector<Node*> members;
  absl::flat_hash_set<const Object*> variables;
};

// The resources that `node` may touch, or none if only a Run will know.
std::optional<std::vector<const Object*>> ResourcesOf(const Node& node) {
  if (!node.bodies.empty()) return std::nullopt;
  std::vector<const Object*> resources;
  for (const Port& input : node.inputs) {
    if (input.dtype() != DType::kResource) continue;
    const Value* handle = input.constant();
    if (handle == nullptr || handle->size() != 1) return std::nullopt;
    resources.push_back(handle->data<Handle>()->get());
  }
  return resources;
}

bool IsDenseApply(const Node& node) {
  return (node.op->name.starts_with("Apply") || node.op->name.starts_with("ResourceApply")) &&
         node.readers.empty() && !node.guard;
}

bool SameKind(const Node& a, const Node& b) {
  const auto same = [&](std::string_view option) { return a.attr(option) == b.attr(option); };
  return a.op == b.op && same("use_nesterov") && same("update_slots") &&
         same("multiply_linear_by_lr");
}

void Fuse(Graph& graph, const Group& group) {
  if (group.members.size() < 2) return;
  graph.NoteEdit();
  std::vector<Port> inputs;
  for (Node* member : group.members) {
    inputs.insert(inputs.end(), member->inputs.begin(), member->inputs.end());
    member->flags = 0;  // With no effect and no reader, it goes at the next Tidy().
  }
  Node& last = *group.members.back();
  last.attrs.Set("op", std::string(last.op->name));
  last.label = absl::StrCat(last.label, " x", group.members.size());
  last.op = FindOp("_FusedApply");
  last.flags = last.op->flags;
  last.inputs = std::move(inputs);
  last.types.clear();
}

}  // namespace

absl::Status FuseUpdates(Graph& graph, Environment& /*environment*/) {
  std::list<Group> open;
  for (const auto& node : graph.nodes()) {
    if (!node->stateful()) continue;
    const auto resources = ResourcesOf(*node);
    std::erase_if(open, [&](const Group& group) {
      const auto updated = [&](const Object* resource) {
        return group.variables.contains(resource);
      };
      if (resources && std::ranges::none_of(*resources, updated)) return false;
      Fuse(graph, group);
      return true;
    });
    if (!resources || !IsDenseApply(*node)) continue;
    auto group =
        std::ranges::find_if(open, [&](const Group& g) { return SameKind(*g.members[0], *node); });
    if (group == open.end()) group = open.emplace(group);
    group->members.push_back(node.get());
    group->variables.insert(resources->begin(), resources->end());
  }
  for (const Group& group : open) Fuse(graph, group);
  return absl::OkStatus();
}

}  // namespace runnel::internal

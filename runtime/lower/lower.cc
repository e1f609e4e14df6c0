#include "runtime/lower/lower.h"

#include <set>

#include "absl/strings/str_join.h"
#include "runtime/lower/add_ons.h"
#include "runtime/lower/emitter.h"

namespace runnel::internal {
namespace {

// The unknown ops in `cut` and in every function that it refers to.
std::set<std::string_view> UnknownOps(const Model& model, const Cut& cut) {
  std::vector<const ModelNode*> nodes;
  for (const Cut::Vertex& vertex : cut.vertices) {
    if (vertex.node != nullptr) nodes.push_back(vertex.node);
  }
  std::set<std::string_view> unknown;
  std::set<std::string_view> opened;
  const auto open = [&](std::string_view name) {
    const auto function = model.functions.find(name);
    if (function == model.functions.end() || !opened.insert(name).second) return;
    for (const ModelNode& node : function->second.nodes) nodes.push_back(&node);
  };
  while (!nodes.empty()) {
    const ModelNode& node = *nodes.back();
    nodes.pop_back();
    if (!IsSupported(model, node.op)) unknown.insert(node.op);
    open(node.op);
    for (const auto& [name, attr] : node.attrs.entries()) {
      if (attr.kind != Attr::Kind::kFunction) continue;
      for (const std::string& function : attr.strings) open(function);
    }
  }
  return unknown;
}

absl::StatusOr<Graph> Emit(const Scope& scope, const Selection& selection, const Cut& cut) {
  Lowering lowering{scope.model()};
  const Emitter::Site site{lowering, cut};
  Target target;
  Emitter emitter(site, target);
  for (const auto& [edge, dtype] : selection.feeds) {
    emitter.Feed(edge, {target.graph->AddInput({dtype}, scope.nodes()[edge.vertex].name)});
  }
  std::vector<Wire> fetched;
  for (const Edge& fetch : selection.fetches) {
    ASSIGN_OR_RETURN(fetched.emplace_back(), emitter.Emit(fetch));
  }
  for (const int vertex : selection.targets) {
    if (cut[vertex].node != nullptr)
      RETURN_IF_ERROR(emitter.Emit({vertex, Edge::kControl}).status());
  }
  for (size_t i = 0; i < fetched.size(); ++i) {
    const ModelNode& node = scope.nodes()[selection.fetches[i].vertex];
    RETURN_IF_ERROR(target.AddOutput(fetched[i], {.name = node.name, .label = node.op}));
  }
  target.graph->Tidy();
  return std::move(*target.graph);
}

}  // namespace

absl::StatusOr<Graph> Lower(const Scope& scope, const Selection& selection) {
  absl::flat_hash_set<Edge> fed;
  for (const Selection::Feed& feed : selection.feeds) fed.insert(feed.edge);
  std::vector<Edge> roots = selection.fetches;
  for (const int target : selection.targets) roots.push_back({target, Edge::kControl});
  ASSIGN_OR_RETURN(const Cut cut, Cut::Make(scope, roots, fed));
  for (const auto& [vertex, key] : selection.keys) {
    if (cut[vertex].structure.role == NodeRole::kPlaceholder)
      return Invalid("input \"", key, "\" (node \"", cut[vertex].node->name,
                     "\") needs a value; feed it");
  }

  absl::StatusOr<Graph> graph = Emit(scope, selection, cut);
  if (!absl::IsUnimplemented(graph.status())) return graph;
  const std::set<std::string_view> unknown = UnknownOps(scope.model(), cut);
  if (unknown.empty()) return graph;
  return Unsupported("the model needs ops that Runnel lacks: ", absl::StrJoin(unknown, ", "), " (",
                     graph.status().message(), ")", AdviceOnAddOns(unknown));
}

}  // namespace runnel::internal

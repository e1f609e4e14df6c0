#include "runtime/lower/cut.h"

#include <algorithm>
#include <map>
#include <optional>

#include "runtime/graph/graph.h"
#include "runtime/lower/post_order.h"

namespace runnel::internal {
namespace {

class Cutter final : public PostOrder::Visitor {
 public:
  Cutter(const Scope& scope, const absl::flat_hash_set<Edge>& fed) : scope_(scope), fed_(fed) {
    cut_.vertices.resize(scope.size());
  }

  absl::StatusOr<Cut> Run(std::span<const Edge> roots) {
    for (const Edge& root : roots) Follow(root, later_);
    PostOrder order;
    for (size_t i = 0; i < later_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      RETURN_IF_ERROR(order.Walk(later_[i], *this));
    }
    for (const Edge& root : roots) {
      if (LoopOf(root) == Cut::kNoLoop) continue;
      return Invalid("\"", NameOf(root.vertex), "\" is inside a loop, so it cannot be fetched");
    }
    return std::move(cut_);
  }

 private:
  // Whether the edge leads to a vertex that has to run. If so, adds that to `needs`.
  bool Follow(Edge edge, std::vector<int>& needs) {
    if (fed_.contains(edge)) return false;
    if (edge.index == Edge::kControl && fed_.contains({edge.vertex, 0}) &&
        scope_.nodes()[edge.vertex].op.starts_with("Placeholder")) {
      return false;
    }
    if (edge.index != Edge::kControl) cut_.vertices[edge.vertex].wanted.push_back(edge.index);
    needs.push_back(edge.vertex);
    return true;
  }

  bool IsBackEdge(const Cut::Vertex& reader, Edge edge) const {
    return reader.structure.role == NodeRole::kMerge && !scope_.IsArgument(edge.vertex) &&
           StructureOf(scope_.nodes()[edge.vertex].op).role == NodeRole::kNextIteration;
  }

  int LoopOf(Edge edge) const {
    return fed_.contains(edge) ? Cut::kNoLoop : cut_[edge.vertex].loop;
  }

  absl::StatusOr<std::vector<int>> Needs(int index) override {
    std::vector<int> needs;
    if (scope_.IsArgument(index)) return needs;
    const ModelNode& node = scope_.nodes()[index];
    Cut::Vertex& vertex = cut_.vertices[index];
    vertex.node = &node;
    vertex.structure = StructureOf(node.op);
    for (const std::string& input : node.inputs) {
      const absl::StatusOr<Edge> edge = scope_.Resolve(input);
      if (!edge.ok()) return AtNode(edge.status(), node.name, node.op);
      const bool followed = Follow(*edge, IsBackEdge(vertex, *edge) ? later_ : needs);
      if (edge->index != Edge::kControl) {
        vertex.inputs.push_back(*edge);
      } else if (followed) {
        vertex.controls.push_back(edge->vertex);
      }
    }
    if (std::ssize(vertex.inputs) < vertex.structure.min_inputs) {
      return AtNode(
          Invalid("takes ", vertex.structure.min_inputs, " inputs but has ", vertex.inputs.size()),
          node.name, node.op);
    }
    return needs;
  }

  absl::Status Finish(int index) override {
    Cut::Vertex& vertex = cut_.vertices[index];
    if (vertex.node == nullptr) return absl::OkStatus();
    const absl::Status status = FindLoop(index, vertex);
    return status.ok() ? status : AtNode(status, vertex.node->name, vertex.node->op);
  }

  absl::Status FindLoop(int index, Cut::Vertex& vertex) {
    std::optional<int> loop;
    bool mixed = false;
    const auto meet = [&](int other) {
      mixed |= std::exchange(loop, other).value_or(other) != other;
    };
    for (const Edge& input : vertex.inputs) {
      if (!IsBackEdge(vertex, input)) meet(LoopOf(input));
    }
    for (const int control : vertex.controls) meet(cut_[control].loop);
    if (mixed)
      return Invalid("its inputs are in different loops; a tensor in a loop cannot be fed");
    vertex.loop = loop.value_or(Cut::kNoLoop);

    const NodeRole role = vertex.structure.role;
    if (role == NodeRole::kEnter) return Enter(index, vertex);
    const auto is_back = [&](Edge input) { return IsBackEdge(vertex, input); };
    const bool carries = std::ranges::any_of(vertex.inputs, is_back);
    if (!carries && role != NodeRole::kExit && role != NodeRole::kLoopCond) return absl::OkStatus();
    if (vertex.loop == Cut::kNoLoop) return Invalid("it is outside any loop");
    Cut::Loop& around = cut_.loops[vertex.loop];
    if (role == NodeRole::kExit) vertex.loop = around.parent;
    if (role == NodeRole::kLoopCond) around.condition = index;
    if (!carries) return absl::OkStatus();

    if (is_back(vertex.inputs[0])) std::ranges::reverse(vertex.inputs);
    if (vertex.inputs.size() != 2 || cut_.role(vertex.inputs[0]) != NodeRole::kEnter) {
      return Invalid("in a loop it must merge an Enter and a NextIteration");
    }
    around.merges.push_back(index);
    return absl::OkStatus();
  }

  absl::Status Enter(int index, Cut::Vertex& vertex) {
    const Attr* name = vertex.node->attrs.Find("frame_name");
    if (name == nullptr || name->strings.size() != 1)
      return Invalid("attribute \"frame_name\" is missing");
    const auto [entry, first] =
        loop_numbers_.try_emplace({vertex.loop, name->strings[0]}, cut_.loops.size());
    if (first) cut_.loops.push_back({.name = name->strings[0], .parent = vertex.loop});
    vertex.loop = entry->second;
    cut_.loops[vertex.loop].enters.push_back(index);
    return absl::OkStatus();
  }

  std::string NameOf(int vertex) const override { return scope_.nodes()[vertex].name; }

  const Scope& scope_;
  const absl::flat_hash_set<Edge>& fed_;
  Cut cut_;
  std::vector<int> later_;  // The roots, and the sources of back edges.
  std::map<std::pair<int, std::string_view>, int> loop_numbers_;
};

}  // namespace

absl::StatusOr<Cut> Cut::Make(const Scope& scope, std::span<const Edge> roots,
                              const absl::flat_hash_set<Edge>& fed) {
  return Cutter(scope, fed).Run(roots);
}

}  // namespace runnel::internal

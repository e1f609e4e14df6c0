#include "runtime/graph/graph.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace runnel::internal {
namespace {

// The `i`th node that `node` reads, guard included, or null past the last.
Node* Source(const Node& node, size_t i) {
  if (i < node.inputs.size()) return node.inputs[i].node;
  return i == node.inputs.size() ? node.guard.node : nullptr;
}

// Calls `finish` on `root` and each node that it needs and that is not yet `seen`, inputs first. A
// node also needs the one that `follows` names for it, if any.
template <class Finish>
void Visit(Node* root, std::span<Node* const> follows, std::vector<bool>& seen, Finish finish) {
  if (seen[root->id]) return;
  seen[root->id] = true;
  absl::InlinedVector<std::pair<Node*, size_t>, 16> stack = {{root, 0}};
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    const size_t i = next++;
    if (i == 0 && follows[node->id] == nullptr) continue;
    if (Node* source = i == 0 ? follows[node->id] : Source(*node, i - 1); source == nullptr) {
      finish(node);
      stack.pop_back();
    } else if (!seen[source->id]) {
      seen[source->id] = true;
      stack.emplace_back(source, 0);
    }
  }
}

}  // namespace

bool Node::IsAnyOf(std::initializer_list<std::string_view> op_names) const {
  return op != nullptr && std::ranges::find(op_names, op->name) != op_names.end();
}

absl::Status AtNode(const absl::Status& status, std::string_view name, std::string_view label) {
  return Within(status, "node \"", name, "\" (", label, ")");
}

absl::Status AtNode(const absl::Status& status, const Node& node) {
  return AtNode(status, node.name, node.label);
}

Port Graph::AddInput(TensorType type, std::string name) {
  return inputs.emplace_back(Add({.name = std::move(name), .types = {std::move(type)}}))->output();
}

Port Graph::AddConstant(Value value) {
  Node* node = Add({.types = {TypeOf(value)}});
  node->value = std::move(value);
  return node->output();
}

Port Graph::CopyConstant(Port constant) {
  return Add({.types = {constant.type()}, .value = *constant.constant()})->output();
}

Node* Graph::Add(Node node) {
  node.id = static_cast<int>(nodes_.size());
  node.readers.clear();
  NoteEdit();
  return nodes_.emplace_back(std::make_unique<Node>(std::move(node))).get();
}

absl::StatusOr<Node*> Graph::Add(const Op& op, std::vector<Port> inputs, Attrs attrs,
                                 const Node& origin) {
  RETURN_IF_ERROR(op.parsed.status());
  absl::InlinedVector<DType, 8> input_dtypes;
  for (const Port& input : inputs) input_dtypes.push_back(input.dtype());
  const absl::StatusOr<std::vector<DType>> dtypes = op.parsed->Bind(attrs, input_dtypes);
  if (!dtypes.ok()) return AtNode(dtypes.status(), origin);
  Node* node = Add({.op = &op,
                    .name = origin.name,
                    .label = origin.label,
                    .flags = op.flags,
                    .attrs = std::move(attrs),
                    .inputs = std::move(inputs),
                    .guard = origin.guard});
  for (const DType dtype : *dtypes) node->types.push_back({dtype});
  return node;
}

absl::StatusOr<Node*> Graph::Add(std::string_view op, std::vector<Port> inputs, Attrs attrs,
                                 const Node& origin) {
  const Op* found = FindOp(op);
  if (found == nullptr) {
    return AtNode(Unsupported("it needs ", op, ", which this build lacks"), origin);
  }
  return Add(*found, std::move(inputs), std::move(attrs), origin);
}

absl::StatusOr<Node*> Graph::AddNested(std::string_view op, std::vector<Port> inputs, Attrs attrs,
                                       std::vector<std::shared_ptr<Graph>> bodies,
                                       const Node& origin) {
  std::vector<DType> dtypes;
  for (const Port& output : bodies.back()->outputs) dtypes.push_back(output.dtype());
  attrs.Set("Tout", dtypes);
  ASSIGN_OR_RETURN(Node* const node, Add(op, std::move(inputs), std::move(attrs), origin));
  node->flags = kNeverFold;
  for (const auto& body : bodies) node->flags |= body->StateFlags();
  node->bodies = std::move(bodies);
  return node;
}

void Graph::ApplyReplacements() {
  if (replacements_.empty()) return;
  const absl::flat_hash_map<Port, Port> replaced(replacements_.begin(), replacements_.end());
  replacements_.clear();
  const auto follow = [&](Port& port) {
    for (auto to = replaced.find(port); to != replaced.end(); to = replaced.find(port)) {
      port = to->second;
    }
  };
  for (const auto& node : nodes_) {
    for (Port& input : node->inputs) follow(input);
    if (node->guard) follow(node->guard);
  }
  for (Port& output : outputs) follow(output);
}

void Graph::Tidy() {
  edited_ = false;
  ApplyReplacements();
  std::vector<bool> needed(nodes_.size());
  std::vector<Node*> follows(nodes_.size());
  const auto need = [&](Node* root) { Visit(root, follows, needed, [](Node*) {}); };
  for (Node* input : inputs) need(input);
  for (const Port& output : outputs) need(output.node);
  for (const auto& node : nodes_) {
    if ((node->flags & kHasEffect) != 0) need(node.get());
  }

  Node* last_stateful = nullptr;
  for (const auto& node : nodes_) {
    if (needed[node->id] && node->stateful())
      follows[node->id] = std::exchange(last_stateful, node.get());
  }
  std::vector<bool> placed(nodes_.size());
  std::vector<std::unique_ptr<Node>> ordered;
  for (size_t id = 0; id < nodes_.size(); ++id) {
    if (!needed[id] || placed[id]) continue;
    Visit(nodes_[id].get(), follows, placed,
          [&](Node* node) { ordered.push_back(std::move(nodes_[node->id])); });
  }
  nodes_ = std::move(ordered);
  anchors_.clear();

  for (size_t id = 0; id < nodes_.size(); ++id) {
    Node& node = *nodes_[id];
    node.id = static_cast<int>(id);
    node.readers.clear();
    NoteAnchors(node);
    for (size_t i = 0; Node* source = Source(node, i); ++i) source->readers.push_back(&node);
  }
  for (const Port& output : outputs) output.node->readers.push_back(nullptr);
}

Anchor Graph::AnchorOf(int symbol) const {
  return symbol < std::ssize(anchors_) ? anchors_[symbol] : Anchor();
}

void Graph::NoteAnchors(Node& node) {
  for (int i = 0; symbols != nullptr && i < std::ssize(node.types); ++i) {
    const PartialShape& labels = node.types[i].partial;
    for (int axis = 0; labels && axis < labels->rank(); ++axis) {
      const std::optional<int> symbol = symbols->SymbolOf((*labels)[axis]);
      if (!symbol || AnchorOf(*symbol).port) continue;
      if (*symbol >= std::ssize(anchors_)) anchors_.resize(*symbol + 1);
      anchors_[*symbol] = {node.output(i), axis};
    }
  }
}

uint32_t Graph::StateFlags() const {
  uint32_t flags = 0;
  for (const auto& node : nodes_) flags |= node->flags & (kReadsState | kHasEffect);
  return flags;
}

std::vector<Node*> Graph::Snapshot() const {
  std::vector<Node*> snapshot;
  snapshot.reserve(nodes_.size());
  for (const auto& node : nodes_) snapshot.push_back(node.get());
  return snapshot;
}

}  // namespace runnel::internal

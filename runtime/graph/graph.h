// The form that a model takes between import and planning: typed dataflow, with no control edges
// and no cycles. Stateful nodes run in the order in which they stand.

#ifndef RUNNEL_RUNTIME_GRAPH_GRAPH_H_
#define RUNNEL_RUNTIME_GRAPH_GRAPH_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/registry.h"
#include "runtime/shapes/symbols.h"

namespace runnel::internal {

class Graph;
struct Node;

// One output of a node.
struct Port {
  Node* node = nullptr;
  int index = 0;

  explicit operator bool() const { return node != nullptr; }
  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const std::optional<Shape>& shape() const { return type().shape; }
  const PartialShape& sizes() const { return type().sizes(); }
  const Value* constant() const;  // Null unless the node is a constant.

  friend bool operator==(const Port&, const Port&) = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Port& port) {
    return Hash::combine(std::move(hash), port.node, port.index);
  }
};

// Beside OpFlags: the node may run for ever, so it is never run while planning.
inline constexpr uint32_t kNeverFold = 1 << 16;
// Set with its types: the node's one output is the elements of its first input, in another shape.
inline constexpr uint32_t kReshapes = 1 << 17;

struct Node {
  const Op* op = nullptr;  // Null for a constant or an input of the graph.
  std::string name;        // For messages: the node of the model that this one comes from,
  std::string label;       // and that node's op, or the ops fused into this one.
  uint32_t flags = 0;      // The op's; for control flow, those of what it contains.
  Attrs attrs;
  std::vector<Port> inputs;
  Port guard;  // If set, a bool scalar, and the node runs only when that is true.
  std::vector<TensorType> types;  // Of the outputs. The dtypes are always known.
  Value value;  // Of a constant. One from the model also has its Const's attributes.

  // A chain's stages; or a loop's condition and body, or a conditional's branches, until a Program
  // takes them over. Their inputs are the node's last inputs.
  std::vector<std::shared_ptr<Graph>> bodies;

  // As of the last Graph::Tidy().
  int id = -1;                 // The position in Graph::nodes().
  std::vector<Node*> readers;  // Once for each use of an output, and null for a graph output.

  bool Is(std::string_view op_name) const { return op != nullptr && op->name == op_name; }
  bool IsAnyOf(std::initializer_list<std::string_view> op_names) const;
  bool stateful() const { return (flags & (kReadsState | kHasEffect)) != 0; }
  Port output(int index = 0) { return {this, index}; }

  // The node that is the one use of this node's outputs, or null.
  Node* only_reader() const { return readers.size() == 1 ? readers[0] : nullptr; }

  // An attribute that the op's signature declares.
  const Attr& attr(std::string_view attr_name) const { return op->parsed->Get(attrs, attr_name); }
};

inline const TensorType& Port::type() const { return node->types[index]; }
inline const Value* Port::constant() const {
  return node->value.has_value() ? &node->value : nullptr;
}

// `status` as: node "name" (label): message.
absl::Status AtNode(const absl::Status& status, std::string_view name, std::string_view label);
absl::Status AtNode(const absl::Status& status, const Node& node);

// A dimension whose size is a symbol, and from which a Run can learn that symbol's value.
struct Anchor {
  Port port;
  int axis = 0;
};

class Graph {
 public:
  Port AddInput(TensorType type, std::string name = {});
  Port AddConstant(Value value);
  Port CopyConstant(Port constant);  // From any graph, in the Storage that it has there.

  // Appends `node` as it is.
  Node* Add(Node node);

  // Appends a node after checking it against the op's signature, which gives its output dtypes. It
  // takes its name, label and guard from `origin`.
  absl::StatusOr<Node*> Add(const Op& op, std::vector<Port> inputs, Attrs attrs,
                            const Node& origin);
  absl::StatusOr<Node*> Add(std::string_view op, std::vector<Port> inputs, Attrs attrs,
                            const Node& origin);

  // The same for a node that runs `bodies`. Its outputs are those of the last of them.
  absl::StatusOr<Node*> AddNested(std::string_view op, std::vector<Port> inputs, Attrs attrs,
                                  std::vector<std::shared_ptr<Graph>> bodies, const Node& origin);

  // At the next Tidy(), whatever reads `from` will read `to`.
  void Replace(Port from, Port to) { replacements_.emplace_back(from, to); }

  // Whether the graph has changed since the last Tidy(). Whoever rewires a node in place says so.
  bool edited() const { return edited_ || !replacements_.empty(); }
  void NoteEdit() { edited_ = true; }

  // Applies replacements, drops the nodes that neither an output nor an effect needs, puts each
  // node after its inputs while otherwise keeping their order, and sets `id` and `readers`.
  // Stateful nodes always keep their order.
  void Tidy();

  std::span<const std::unique_ptr<Node>> nodes() const { return nodes_; }

  // Which of kReadsState and kHasEffect any node has.
  uint32_t StateFlags() const;

  // For a pass that adds nodes as it goes.
  std::vector<Node*> Snapshot() const;

  // The first place where `symbol` stands, as of the last Tidy() and NoteAnchors(), if any.
  Anchor AnchorOf(int symbol) const;
  void NoteAnchors(Node& node);

  std::vector<Node*> inputs;
  std::vector<Port> outputs;

  // What the labels in the types stand for. If null, each shape is known wholly or not at all.
  std::unique_ptr<Symbols> symbols;

 private:
  void ApplyReplacements();

  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::pair<Port, Port>> replacements_;
  std::vector<Anchor> anchors_;  // By symbol.
  bool edited_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_GRAPH_H_

#include "runtime/graph/dump.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace runnel::internal {
namespace {

// A small constant by its elements, and another by its type.
std::string ConstantText(const Node& constant) {
  constexpr int64_t kMaxElements = 8;
  const Value& value = constant.value;
  std::string type = constant.types[0].ToString();
  if (value.size() > kMaxElements || value.shape().rank() > 1) return type;
  const auto elements = [&]<class T>() -> absl::StatusOr<std::string> {
    const std::string joined = absl::StrJoin(value.elements<T>(), ",");
    return value.shape().rank() == 0 ? joined : absl::StrCat("[", joined, "]");
  };
  return Dispatch(kFloats + kIndices, value.dtype(), elements).value_or(type);
}

// The attributes that the op reads, each after a space.
std::string OptionsText(const Node& node) {
  std::string text;
  for (const auto& [name, attr] : node.attrs.entries()) {
    const Attr* fallback = node.op->parsed->Find({}, name);
    if (!node.op->parsed->HasOption(name) || (fallback != nullptr && *fallback == attr)) continue;
    const bool native = attr.kind == Attr::Kind::kNative;
    absl::StrAppend(&text, " ", name, native ? "={" : "=", attr.ToString(), native ? "}" : "");
  }
  return text;
}

// Where in the model the node comes from. Its names may hold any bytes.
std::string OriginText(const Node& node) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(node.name), "\"",
                      node.op != nullptr ? " (" + absl::Utf8SafeCEscape(node.label) + ")" : "");
}

// Numbers the nodes of a graph and of its bodies in one sequence. A body may be met more than once.
class Dumper {
 public:
  explicit Dumper(BodiesOf bodies_of) : bodies_of_(bodies_of) {}

  std::string Text(const Graph& graph, const std::string& indent) {
    std::string text;
    for (const auto& node : graph.nodes()) {
      if (node->value.has_value()) continue;
      absl::StrAppend(&text, indent, "%", Number(*node), ": ", TypesText(*node), " = ",
                      CallText(*node), node->name.empty() ? "" : "  # " + OriginText(*node), "\n");
      for (const auto& body : bodies_of_(*node))
        absl::StrAppend(&text, indent, "{\n", Text(*body, indent + "  "), indent, "}\n");
    }
    return absl::StrCat(text, indent, "return ", PortsText(graph.outputs), "\n");
  }

  std::string Graphviz(const Graph& graph) {
    std::string text;
    for (const auto& node : graph.nodes()) {
      if (node->value.has_value()) continue;
      const int number = Number(*node);
      text += Box(number, absl::StrCat("%", number, " = ", CallText(*node), "\n", TypesText(*node),
                                       node->name.empty() ? "" : "\n" + OriginText(*node)));
      text += Arrows(node->inputs, number, "solid");
      if (node->guard) text += Arrows({&node->guard, 1}, number, "dotted");
      for (const auto& body : bodies_of_(*node)) {
        const std::string inside = Graphviz(*body);
        const int result = count_ - 1;
        absl::StrAppend(&text, "subgraph cluster", result, " {\n", inside, "}\nn", result, " -> n",
                        number, " [style=dashed]\n");
      }
    }
    const int result = count_++;
    return absl::StrCat(text, Box(result, "return " + PortsText(graph.outputs)),
                        Arrows(graph.outputs, result, "solid"));
  }

 private:
  int Number(const Node& node) { return numbers_[&node] = count_++; }

  static std::string TypesText(const Node& node) {
    return absl::StrJoin(node.types, ", ", [](std::string* text, const TensorType& type) {
      *text += type.ToString();
    });
  }

  std::string PortsText(std::span<const Port> ports) const {
    return absl::StrJoin(ports, ", ", [&](std::string* text, Port port) {
      if (port.constant() != nullptr) {
        *text += ConstantText(*port.node);
        return;
      }
      absl::StrAppend(text, "%", numbers_.at(port.node));
      if (port.node->types.size() > 1) absl::StrAppend(text, ":", port.index);
    });
  }

  std::string CallText(const Node& node) const {
    if (node.op == nullptr) return "input";
    return absl::StrCat(node.op->name, "(", PortsText(node.inputs), ")", OptionsText(node),
                        node.guard ? " if " + PortsText({&node.guard, 1}) : "");
  }

  // Graphviz reads entities and escapes in a label.
  static std::string Box(int number, std::string_view label) {
    const std::string escaped =
        absl::StrReplaceAll(label, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"&", "&amp;"}});
    return absl::StrCat("n", number, " [label=\"", escaped, "\"]\n");
  }

  std::string Arrows(std::span<const Port> from, int to, std::string_view style) const {
    std::string text;
    for (const Port& port : from) {
      if (port.constant() != nullptr) continue;
      absl::StrAppend(&text, "n", numbers_.at(port.node), " -> n", to, " [style=", style, "]\n");
    }
    return text;
  }

  BodiesOf bodies_of_;
  absl::flat_hash_map<const Node*, int> numbers_;
  int count_ = 0;
};

}  // namespace

std::string DumpText(const Graph& graph, BodiesOf bodies_of) {
  return Dumper(bodies_of).Text(graph, "");
}

std::string DumpGraphviz(const Graph& graph, BodiesOf bodies_of) {
  return absl::StrCat("digraph plan {\nnode [shape=box]\n", Dumper(bodies_of).Graphviz(graph),
                      "}\n");
}

}  // namespace runnel::internal

// A model that multiplies in float16 or bfloat16 computes in float32 from end to end, so that it is
// fused like any other. Its ops would each be widened anyway; what goes is the rounding between
// them, and that of its float32 weights.
//
//   Cast(Relu(MatMul(Cast(x, half), Cast(w, half))), float32)   =>   Relu(MatMul(x, w))
//
// Feeds, fetches, variables and whatever reads a tensor's bits keep their types. Weights that are
// stored in a half type stay so until arithmetic reads them, so a gathered table is never widened
// whole. A cast that only other casts read is there for its rounding, and stays.
//
// No shape is known yet and no constant is folded, so the pass changes types in place.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

bool AnyNode(const Graph& graph, bool (*test)(const Node&)) {
  return std::ranges::any_of(graph.nodes(), [&](const auto& node) {
    const auto inside = [&](const auto& body) { return AnyNode(*body, test); };
    return node->op != nullptr && (test(*node) || std::ranges::any_of(node->bodies, inside));
  });
}

// Also a product of integers whose result becomes a half, as in a model that is mixed and int8.
bool MultipliesHalves(const Node& node) {
  if (node.types.empty() || !IsHalf(node.types[0].dtype)) return false;
  if (node.Is("Cast")) return node.inputs[0].node->Is("BatchMatMulV3");
  return (node.op->flags & kPacksWeights) != 0 ||
         node.IsAnyOf({"Einsum", "Conv2DBackpropInput", "Conv3DBackpropInputV2"});
}

bool IsListOp(const Node& node) {
  const std::string_view name = node.op->name;
  return name.starts_with("TensorList") || name.starts_with("TensorArray") ||
         name == "EmptyTensorList";
}

// Whether the node may share a list with another graph, which expects the model's element type.
bool KeepsLists(const Node& node) {
  return node.stateful() && node.bodies.empty() && !IsListOp(node) &&
         (std::ranges::count(node.inputs, DType::kVariant, &Port::dtype) > 0 ||
          std::ranges::count(node.types, DType::kVariant, &TensorType::dtype) > 0);
}

bool OnlyRounds(const Node& cast) {
  const auto casts = [](const Node* reader) { return reader == nullptr || reader->Is("Cast"); };
  return cast.attr("Truncate").AsBool() || std::ranges::all_of(cast.readers, casts);
}

class Widener {
 public:
  Widener(Graph& graph, bool lists) : graph_(graph), lists_(lists) {}

  // Says that the graph's caller now gives this input as float32.
  void WidenInput(int i) { Retype(graph_.inputs[i]->output(), DType::kFloat32); }

  absl::Status Run(bool wide_outputs) {
    for (Node* node : graph_.Snapshot()) {
      if (node->op == nullptr) continue;
      RETURN_IF_ERROR(node->bodies.empty() ? Visit(*node) : VisitNested(*node));
    }
    for (Port& output : graph_.outputs) RETURN_IF_ERROR(Convert(output, wide_outputs));
    graph_.Tidy();
    return absl::OkStatus();
  }

 private:
  absl::Status Visit(Node& node) {
    Attrs attrs = node.attrs;
    bool wide = TakesWide(node, attrs);
    if (wide) {
      std::vector<DType> inputs;
      inputs.reserve(node.inputs.size());
      for (const Port& input : node.inputs)
        inputs.push_back(IsHalf(input.dtype()) && !node.Is("Cast") ? DType::kFloat32
                                                                   : input.dtype());
      const absl::StatusOr<std::vector<DType>> outputs = node.op->parsed->Bind(attrs, inputs);
      wide = outputs.ok() && (IgnoresType(node) || !std::ranges::equal(*outputs, node.types, {}, {},
                                                                       &TensorType::dtype));
      if (wide) {
        node.attrs = std::move(attrs);
        for (int i = 0; i < std::ssize(node.types); ++i) Retype(node.output(i), (*outputs)[i]);
      }
    }
    // A cast takes any type, and one that stays narrow rounds for itself.
    if (node.Is("Cast") && !node.attr("Truncate").AsBool()) {
      if (node.inputs[0].dtype() == node.types[0].dtype)
        graph_.Replace(node.output(), node.inputs[0]);
      return absl::OkStatus();
    }
    for (Port& input : node.inputs) RETURN_IF_ERROR(Convert(input, wide));
    return absl::OkStatus();
  }

  // Whether the node is better off in float32, for which its attributes become `attrs`.
  bool TakesWide(const Node& node, Attrs& attrs) const {
    const auto widen = [&](std::string_view name) {
      const Attr* type = attrs.Find(name);
      if (type != nullptr && type->kind == Attr::Kind::kType && !type->is_list &&
          IsHalf(type->AsType()))
        attrs.Set(name, DType::kFloat32);
    };
    if (node.op != FindOp(node.op->name)) return false;  // The host's own op.
    if (IsListOp(node)) {
      widen("element_dtype");
      widen("dtype");
      return lists_;
    }
    if (node.stateful()) return false;
    if (node.Is("Cast")) {
      widen("DstT");
      return !OnlyRounds(node);
    }
    const bool computes = (node.op->flags & kWidenHalves) != 0;
    return std::ranges::any_of(node.inputs, [&](Port input) {
      if (!IsHalf(input.dtype())) return stated_.contains(input);
      return computes || (input.constant() != nullptr && input.constant()->size() == 1);
    });
  }

  // Whether the node means the same for wide inputs, though none of its outputs has their type.
  static bool IgnoresType(const Node& node) {
    return (node.op->flags & kWidenHalves) != 0 || IsListOp(node) ||
           node.IsAnyOf({"ArgMax", "ArgMin", "Rank", "Shape", "ShapeN", "Size"});
  }

  // A loop carries wide values, and a body gets each other input as it is by now.
  absl::Status VisitNested(Node& node) {
    const size_t carried = node.Is("_While") ? node.types.size() : 0;
    for (size_t i = 0; i < carried; ++i) RETURN_IF_ERROR(Convert(node.inputs[i], true));
    for (const std::shared_ptr<Graph>& body : node.bodies) {
      Widener inner(*body, lists_);
      const std::span<const Port> given = std::span(node.inputs).last(body->inputs.size());
      for (int i = 0; i < std::ssize(given); ++i) {
        if (given[i].dtype() != body->inputs[i]->types[0].dtype) inner.WidenInput(i);
      }
      RETURN_IF_ERROR(inner.Run(/*wide_outputs=*/true));
    }
    std::vector<DType> outputs;
    for (int i = 0; i < std::ssize(node.types); ++i)
      Retype(node.output(i), outputs.emplace_back(node.bodies.back()->outputs[i].dtype()));
    node.attrs.Set("Tout", outputs);
    return absl::OkStatus();
  }

  void Retype(Port port, DType dtype) {
    if (port.dtype() == dtype) return;
    stated_[port] = port.dtype();
    port.node->types[port.index].dtype = dtype;
  }

  // Makes `port` the tensor as float32 or as the model states it, if that is a half.
  absl::Status Convert(Port& port, bool wide) {
    const auto stated = stated_.find(port);
    if (wide ? !IsHalf(port.dtype()) : stated == stated_.end()) return absl::OkStatus();
    Port& other = converted_[port];
    if (!other) {
      const Node origin{.name = port.node->name, .label = "Cast", .guard = port.node->guard};
      ASSIGN_OR_RETURN(
          Node* const cast,
          graph_.Add("Cast", {port}, {{"DstT", wide ? DType::kFloat32 : stated->second}}, origin));
      other = cast->output();
    }
    port = other;
    return absl::OkStatus();
  }

  Graph& graph_;
  const bool lists_;                           // Whether lists of halves hold float32 instead.
  absl::flat_hash_map<Port, DType> stated_;    // The model's type of each tensor that is now wide.
  absl::flat_hash_map<Port, Port> converted_;  // A tensor in the other width than its own.
};

}  // namespace

absl::Status WidenHalves(Graph& graph, Environment& environment) {
  if (!MayReassociate(environment) || !AnyNode(graph, MultipliesHalves)) return absl::OkStatus();
  return Widener(graph, /*lists=*/!AnyNode(graph, KeepsLists)).Run(/*wide_outputs=*/false);
}

}  // namespace runnel::internal

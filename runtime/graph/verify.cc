#include "runtime/graph/verify.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "kernels/narrow_panels.h"
#include "runtime/graph/prepare.h"

namespace runnel::internal {
namespace {

absl::Status CheckConstant(const Node& node) {
  const TensorType& type = node.types[0];
  const int64_t width = std::max(type.storage.panel_width, 1);
  const bool narrow = type.storage.panel_width > 0 && type.stored_dtype() != DType::kFloat32;
  if (!type.storage.plain() &&
      (type.dtype != DType::kFloat32 || !type.shape || type.shape->rank() < 2 ||
       (!narrow && type.shape->back() % width != 0)))
    return Invalid("nothing can be stored as ", type.ToString());
  const PartialShape stored =
      narrow ? NarrowPanels{type.stored_dtype(), type.shape->outer(), type.shape->back(), width}
                   .StoredShape()
             : type.shape;
  if (node.value.dtype() != type.stored_dtype() || node.value.shape() != stored)
    return Invalid("it claims ", type.ToString(), " but holds ", TypeOf(node.value).ToString());
  return absl::OkStatus();
}

absl::Status CheckSignature(const Node& node) {
  std::vector<DType> inputs;
  for (const Port& input : node.inputs) {
    const bool weights = inputs.size() == 1 && (node.op->flags & kPacksWeights) != 0;
    if (!input.type().storage.plain() && !(weights && input.constant() != nullptr))
      return Invalid("it cannot read input ", inputs.size(), ", which is ",
                     input.type().ToString());
    inputs.push_back(input.dtype());
  }
  if (node.guard && node.guard.dtype() != DType::kBool)
    return Invalid("its guard is ", node.guard.type().ToString());
  ASSIGN_OR_RETURN(const std::vector<DType> outputs, node.op->parsed->Bind(node.attrs, inputs));
  if (!std::ranges::equal(outputs, node.types, {}, {}, &TensorType::dtype))
    return Invalid("its outputs are not those of the op's signature");
  return absl::OkStatus();
}

absl::Status Contradiction(const Node& node, size_t output, const TensorType& derived) {
  return Invalid("output ", output, " claims ", node.types[output].ToString(), " but is ",
                 derived.ToString());
}

// What rests on an example or on a condition cannot be derived again, but may not be contradicted.
absl::Status CheckByRule(const Graph& graph, const Node& node) {
  const Inference inference = Infer(graph, node);
  for (size_t i = 0; i < node.types.size(); ++i) {
    if (!inference.output(i)) continue;
    Shape sizes;
    for (const Size& size : *inference.output(i)) sizes.Append(size.constant().value_or(-1));
    const TensorType derived{.dtype = node.types[i].dtype, .partial = sizes};
    if (!MayAgree(node.types[i], derived)) return Contradiction(node, i, derived);
  }
  return absl::OkStatus();
}

// A node may know less of its outputs than its function does, but nothing else.
absl::Status CheckTypes(const Graph& graph, const Node& node, Environment& environment) {
  const bool reshapes = (node.flags & kReshapes) != 0;
  const auto claims = [](const TensorType& type) { return type != TensorType{type.dtype}; };
  if (!reshapes && std::ranges::none_of(node.types, claims)) return absl::OkStatus();
  const bool symbolic = graph.symbols != nullptr;
  if (symbolic && (node.flags & kNeverFold) != 0 && node.bodies.empty()) return absl::OkStatus();
  const absl::StatusOr<Preparation> prepared = PrepareNode(node, environment, Purpose::kShapes);
  if (!prepared.ok() && !OpBuilder::NeedsValue(prepared.status())) return prepared.status();
  if (!prepared.ok() || prepared->expansion) {
    return symbolic ? CheckByRule(graph, node)
                    : Invalid("it claims a shape that its op does not give");
  }
  const auto empty = [](const TensorType& type) { return type.shape && type.shape->size() == 0; };
  if (reshapes && !OnlyReshapes(node, *prepared) &&
      !(empty(node.inputs[0].type()) && empty(prepared->outputs[0].type)))
    return Invalid("it claims to be a reshape");
  for (size_t i = 0; i < node.types.size(); ++i) {
    const TensorType& derived = prepared->outputs[i].type;
    const bool fits =
        symbolic && !(derived.shape && node.types[i].shape && node.types[i].list)
            ? MayAgree({.dtype = derived.dtype, .partial = derived.sizes()}, node.types[i])
            : !claims(node.types[i]) || node.types[i] == derived;
    if (!fits) return Contradiction(node, i, derived);
  }
  return absl::OkStatus();
}

absl::Status CheckBody(const Node& node, const Graph& body, Environment& environment) {
  const auto fits = [](const Node* inside, Port outside) {
    const TensorType& type = inside->types[0];
    return type == outside.type() || type == TensorType{outside.dtype()};
  };
  if (body.inputs.size() > node.inputs.size() ||
      !std::ranges::equal(body.inputs, std::span(node.inputs).last(body.inputs.size()), fits)) {
    return Invalid("a body takes other inputs than the node gives it");
  }
  if ((body.StateFlags() & ~node.flags) != 0) return Invalid("it hides that a body is stateful");
  return Verify(body, environment);
}

class Verifier {
 public:
  Verifier(const Graph& graph, Environment& environment)
      : graph_(graph), environment_(environment), readers_(graph.nodes().size()) {}

  absl::Status Run() {
    if (graph_.edited()) return Invalid("the graph is not tidy");
    for (const auto& node : graph_.nodes()) {
      if (const absl::Status status = CheckNode(*node); !status.ok()) return AtNode(status, *node);
      earlier_.insert(node.get());
    }
    for (const Port& output : graph_.outputs) {
      RETURN_IF_ERROR(NoteRead(output, nullptr));
      if (!output.type().storage.plain()) return Invalid("an output is ", output.type().ToString());
    }
    for (const auto& node : graph_.nodes()) {
      if (node->readers != readers_[node->id])
        return AtNode(Invalid("its readers are stale"), *node);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status NoteRead(Port port, Node* reader) {
    if (!earlier_.contains(port.node) || port.index >= std::ssize(port.node->types))
      return Invalid("a tensor is read that no earlier node of the graph makes");
    readers_[port.node->id].push_back(reader);
    return absl::OkStatus();
  }

  absl::Status CheckNode(Node& node) {
    if (node.id != std::ssize(earlier_)) return Invalid("its id is stale");
    for (const Port& input : node.inputs) RETURN_IF_ERROR(NoteRead(input, &node));
    if (node.guard) RETURN_IF_ERROR(NoteRead(node.guard, &node));
    if (node.value.has_value()) return CheckConstant(node);
    if (node.op == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(CheckSignature(node));
    for (const auto& body : node.bodies) RETURN_IF_ERROR(CheckBody(node, *body, environment_));
    return CheckTypes(graph_, node, environment_);
  }

  const Graph& graph_;
  Environment& environment_;
  absl::flat_hash_set<const Node*> earlier_;
  std::vector<std::vector<Node*>> readers_;  // By id.
};

}  // namespace

absl::Status Verify(const Graph& graph, Environment& environment) {
  return Verifier(graph, environment).Run();
}

bool VerifiesPasses() {
  static const bool asked = [] {
    const char* value = std::getenv("RUNNEL_VERIFY");
    return value != nullptr && std::string_view(value) == "1";
  }();
  return asked;
}

}  // namespace runnel::internal

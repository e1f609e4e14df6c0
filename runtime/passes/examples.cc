#include "runtime/passes/examples.h"

#include <algorithm>
#include <climits>

#include "runtime/graph/prepare.h"
#include "runtime/graph/sizes.h"
#include "runtime/graph/verify.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {

void Examples::Set(Port port, const TensorType& example) {
  if (!example.shape) return;
  TensorType& type = port.node->types[port.index];
  if (!type.sizes()) {
    type = TensorType::Of(type.dtype, graph_.symbols->Label(Unknowns(example.shape->rank())));
    graph_.NoteAnchors(*port.node);
    ranked_.push_back(port);
  }
  if (example.list != nullptr && type != example) lists_[port] = example;
  if (!type.partial || !MayAgree(type, example)) return;
  for (int axis = 0; axis < type.partial->rank(); ++axis) {
    const std::optional<int> symbol = graph_.symbols->SymbolOf((*type.partial)[axis]);
    if (symbol && graph_.AnchorOf(*symbol).port == port)
      graph_.symbols->SetExample(*symbol, (*example.shape)[axis]);
  }
}

TensorType Examples::TypeOf(Port port) const {
  if (const auto found = lists_.find(port); found != lists_.end()) return found->second;
  if (!port.type().partial) return port.type();
  Shape shape;
  for (const Size& size : graph_.symbols->Read(*port.sizes()))
    shape.Append(graph_.symbols->Example(size).value_or(-1));
  return CheckShape(port.dtype(), shape).ok() ? TensorType{port.dtype(), shape}
                                              : TensorType{port.dtype()};
}

bool Examples::Cover(const Node& node) const {
  return std::ranges::all_of(node.inputs,
                             [&](Port input) { return TypeOf(input).shape.has_value(); });
}

absl::StatusOr<std::vector<TensorType>> Examples::Outputs(const Node& node) const {
  Graph alone;
  Node copy = node;
  copy.guard = {};
  for (Port& input : copy.inputs) {
    Dims values;
    for (const Size& element :
         input.node->Is("_Sizes") ? ElementsOf(graph_, input).value_or(Sizes()) : Sizes()) {
      if (const std::optional<int64_t> value = graph_.symbols->Example(element))
        values.push_back(*value);
    }
    if (input.constant() != nullptr) {
      input = alone.CopyConstant(input);
    } else if (input.node->Is("_Sizes") && std::ssize(values) == input.shape()->size()) {
      input = alone.AddConstant(Value::OfIndices(input.dtype(), *input.shape(), values));
    } else {
      input = alone.AddInput(TypeOf(input));
    }
  }
  Node* const added = alone.Add(std::move(copy));
  for (int i = 0; i < std::ssize(node.types); ++i) alone.outputs.push_back(added->output(i));
  ASSIGN_OR_RETURN(const Graph special, Specialize(alone, environment_));
  std::vector<TensorType> types;
  types.reserve(special.outputs.size());
  for (const Port& output : special.outputs) types.push_back(output.type());
  return types;
}

absl::Status Examples::Learn(Node& node) {
  bool needed = VerifiesPasses();
  for (int i = 0; i < std::ssize(node.types); ++i)
    needed |= !TypeOf(node.output(i)).shape || node.types[i].dtype == DType::kVariant;
  if (!needed || !Cover(node)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<TensorType> examples, Outputs(node));
  for (int i = 0; i < std::ssize(examples); ++i) {
    const TensorType ruled = TypeOf(node.output(i));
    if (ruled.shape && examples[i].shape && ruled.shape != examples[i].shape) {
      return AtNode(Failure(absl::StatusCode::kInternal, "its rule gives ", ruled.ToString(),
                            " but its function ", examples[i].ToString()),
                    node);
    }
    Set(node.output(i), examples[i]);
  }
  return absl::OkStatus();
}

Port Examples::TakeConditions() {
  const Sizes conditions = graph_.symbols->conditions();
  const Port port = AddSizes(graph_, conditions, {DType::kInt64, Shape{std::ssize(conditions)}},
                             {.name = "(conditions)", .label = "Sizes"}, INT_MAX, ranked_);
  graph_.symbols->ForgetExamples();
  return port;
}

}  // namespace runnel::internal

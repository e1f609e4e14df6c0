#include "runtime/graph/sizes.h"

#include <algorithm>
#include <limits>
#include <map>

#include "absl/strings/str_join.h"

namespace runnel::internal {
namespace {

// The attribute "formula" of `_Sizes`.
struct Formula {
  static constexpr std::string_view kAttrType = "Formula";

  std::string ToString() const {
    return absl::StrJoin(elements, ",",
                         [](std::string* text, const Size& x) { *text += x.ToString(); });
  }

  friend bool operator==(const Formula&, const Formula&) = default;

  Shape shape;
  Sizes elements;
  std::vector<std::pair<int, int>> sources;  // For each of their symbols, an input and an axis.
  std::vector<int> ranks;                    // Of the inputs.
};

absl::StatusOr<Kernel> SizesOp(OpBuilder& op) {
  const Formula& formula = *op.attr("formula").As<Formula>();
  for (int i = 0; i < op.input_count(); ++i)
    RETURN_IF_ERROR(op.ExpectRank(i, "a tensor", formula.ranks[i]));
  const auto size_of = [&](int symbol) {
    const auto [input, axis] = formula.sources[symbol];
    return op.shape(input)[axis];
  };
  Dims values;
  for (const Size& element : formula.elements) {
    const std::optional<int64_t> value = element.Evaluate(size_of);
    if (!value || (op.output_dtype(0) == DType::kInt32 && !std::in_range<int32_t>(*value)))
      return Invalid("a size does not fit ", op.output_dtype(0));
    values.push_back(*value);
  }
  op.Known(0, Value::OfIndices(op.output_dtype(0), formula.shape, values));
  return Kernel();
}

// What Expansion::Counts() adds. It becomes a `_Sizes` at once.
absl::StatusOr<Kernel> Counts(OpBuilder& /*op*/) {
  return absl::InternalError("a label has left its graph");
}

constexpr OpDef kOps[] = {
    {"_Sizes", "inputs: T -> output: dtype; T: list(type), dtype: index, formula: native(Formula)",
     SizesOp},
    {"_Counts", "-> output: int64; shapes: list(shape)", Counts},
};

bool IsSmallIntegers(const TensorType& type) {
  return (type.dtype == DType::kInt32 || type.dtype == DType::kInt64) && type.shape &&
         type.shape->size() <= kMaxSizeElements;
}

// As ElementsOf(), without looking into a join.
std::optional<Sizes> OwnElements(const Graph& graph, Port port) {
  if (!IsSmallIntegers(port.type())) return std::nullopt;
  Sizes elements(port.shape()->size(), Size::Unknown());
  if (port.node->Is("_Sizes")) return FormulaOf(graph, *port.node).value_or(elements);
  if (const Value* value = port.constant()) {
    for (int64_t i = 0; i < value->size(); ++i)
      elements[i] = Indices(value->dtype(), value->data())[i];
  }
  return elements;
}

}  // namespace

Port AddSizes(Graph& graph, const Sizes& elements, const TensorType& type, const Node& origin,
              int before, std::span<const Port> ranked) {
  const auto formula = std::make_shared<Formula>(Formula{*type.shape});
  std::vector<Port> inputs(ranked.begin(), ranked.end());
  std::map<int, int> renumbered;
  for (const Size& element : elements) {
    if (!element.known()) return {};
    for (const int symbol : element.symbols()) {
      if (!renumbered.try_emplace(symbol, renumbered.size()).second) continue;
      const auto [port, axis] = graph.AnchorOf(symbol);
      if (!port || port.node->id >= before) return {};
      // A size with an example is known before the Run. Another is there only if its tensor is.
      const bool alive = !port.node->guard || port.node->guard == origin.guard;
      if (!alive && !graph.symbols->Example(Size::Symbol(symbol))) return {};
      const auto input = std::ranges::find(inputs, port) - inputs.begin();
      if (input == std::ssize(inputs)) inputs.push_back(port);
      formula->sources.emplace_back(input, axis);
    }
    formula->elements.push_back(
        element.Substitute([&](int symbol) { return Size::Symbol(renumbered.at(symbol)); }));
  }
  if (inputs.empty()) {
    Dims values;
    for (const Size& element : elements) values.push_back(*element.constant());
    if (type.dtype == DType::kBool) {
      const absl::InlinedVector<bool, kMaxSizeElements> truths(values.begin(), values.end());
      return graph.AddConstant(Value::Of<bool>(*type.shape, truths));
    }
    const auto narrow = [](int64_t value) { return std::in_range<int32_t>(value); };
    if (type.dtype == DType::kInt32 && !std::ranges::all_of(values, narrow)) return {};
    return graph.AddConstant(Value::OfIndices(type.dtype, *type.shape, values));
  }
  for (const Port& input : inputs) formula->ranks.push_back(input.sizes()->rank());
  const absl::StatusOr<Node*> node =
      graph.Add("_Sizes", std::move(inputs),
                {{"dtype", type.dtype}, {"formula", Attr::Native(formula)}}, origin);
  if (!node.ok()) return {};
  (*node)->types[0] = type;
  return (*node)->output();
}

bool IsSizes(Port port) {
  return IsSmallIntegers(port.type()) && (port.constant() != nullptr || port.node->Is("_Sizes"));
}

std::optional<Sizes> FormulaOf(const Graph& graph, const Node& node) {
  const Formula& formula = *node.attr("formula").As<Formula>();
  const auto rank = [](Port port) { return port.sizes() ? port.sizes()->rank() : -1; };
  if (!std::ranges::equal(node.inputs, formula.ranks, {}, rank)) return std::nullopt;
  Sizes elements;
  for (const Size& element : formula.elements) {
    elements.push_back(element.Substitute([&](int symbol) {
      const auto [input, axis] = formula.sources[symbol];
      return graph.symbols->Read((*node.inputs[input].sizes())[axis]);
    }));
  }
  return elements;
}

bool SameFormula(const Node& a, const Node& b) {
  return *a.attr("formula").As<Formula>() == *b.attr("formula").As<Formula>();
}

const Shape& ShapeOfSizes(const Node& node) { return node.attr("formula").As<Formula>()->shape; }

std::optional<Sizes> ElementsOf(const Graph& graph, Port port) {
  const Node& node = *port.node;
  if (!node.IsAnyOf({"Pack", "ConcatV2"}) || !IsSmallIntegers(port.type()) ||
      port.shape()->rank() != 1)
    return OwnElements(graph, port);
  Sizes elements;
  for (const Port& part :
       std::span(node.inputs).first(node.inputs.size() - (node.Is("Pack") ? 0 : 1))) {
    const std::optional<Sizes> own = OwnElements(graph, part);
    if (!own) return OwnElements(graph, port);
    elements.insert(elements.end(), own->begin(), own->end());
  }
  return elements;
}

OpTable SizesOps() { return kOps; }

}  // namespace runnel::internal

#include "runtime/passes/size_arithmetic.h"

#include <algorithm>
#include <numeric>

#include "runtime/graph/prepare.h"
#include "runtime/graph/sizes.h"

namespace runnel::internal {
namespace {

using Tensors = std::optional<std::vector<SizesTensor>>;

SizesTensor Vector(DType dtype, Sizes elements) {
  return {{dtype, Shape{std::ssize(elements)}}, std::move(elements)};
}

// The ops that read shapes.
Tensors Measure(const Graph& graph, const Node& node) {
  const DType dtype = node.types[0].dtype;
  std::vector<SizesTensor> outputs;
  if (node.Is("_Counts")) {
    Sizes counts;
    for (const PartialShape& shape : node.attr("shapes").shapes)
      counts.push_back(Product(graph.symbols->Read(*shape)));
    return std::vector{Vector(dtype, std::move(counts))};
  }
  if (node.Is("_Sizes")) {
    const std::optional<Sizes> elements = FormulaOf(graph, node);
    if (!elements) return std::nullopt;
    return std::vector<SizesTensor>{{{dtype, ShapeOfSizes(node)}, *elements}};
  }
  for (const Port& input : node.inputs) {
    if (!input.sizes()) return std::nullopt;
    Sizes sizes = graph.symbols->Read(*input.sizes());
    outputs.push_back(node.Is("Size")   ? SizesTensor{{dtype, Shape()}, {Product(sizes)}}
                      : node.Is("Rank") ? SizesTensor{{dtype, Shape()}, {std::ssize(sizes)}}
                                        : Vector(dtype, std::move(sizes)));
  }
  return outputs;
}

// How many of the node's inputs, from `first` on, hold the elements that it only moves about.
int MovedInputs(const Node& node, int& first) {
  const auto all = static_cast<int>(node.inputs.size());
  first = node.IsAnyOf({"Concat", "Split"}) ? 1 : 0;
  if (node.IsAnyOf({"Pack", "IdentityN"})) return all;
  if (node.IsAnyOf({"Concat", "ConcatV2"})) return all - 1;
  return node.IsAnyOf({"EnsureShape", "ExpandDims", "Gather", "GatherV2", "Identity", "Reshape",
                       "ReverseV2", "Slice", "Split", "SplitV", "Squeeze", "StopGradient",
                       "StridedSlice", "Tile", "Transpose", "Unpack"})
             ? 1
             : 0;
}

// Runs the op itself, on the positions of the elements.
Tensors Move(const Graph& graph, const Node& node, int first, int count, Environment& environment) {
  auto inputs = InputsOf(node);
  std::vector<Value> numbered(count);
  Sizes elements;
  for (int i = 0; i < count; ++i) {
    const Port port = node.inputs[first + i];
    Dims positions(port.shape()->size());
    std::iota(positions.begin(), positions.end(), std::ssize(elements));
    numbered[i] = Value::OfIndices(port.dtype(), *port.shape(), positions);
    inputs[first + i] = {&port.type(), &numbered[i], true};
    elements = Join(std::move(elements), *ElementsOf(graph, port));
  }
  if (!std::ranges::all_of(inputs, &OpInput::constant)) return std::nullopt;
  const auto prepared = PrepareNode(node, inputs, environment, Purpose::kFleeting);
  const auto small = [](const Preparation::Output& output) {
    return output.type.shape && output.type.shape->size() <= kMaxSizeElements;
  };
  if (!prepared.ok() || prepared->expansion || !std::ranges::all_of(prepared->outputs, small))
    return std::nullopt;
  const absl::StatusOr<std::vector<Value>> moved = Evaluate(inputs, *prepared, environment);
  if (!moved.ok()) return std::nullopt;
  std::vector<SizesTensor> outputs;
  for (const Value& value : *moved) {
    SizesTensor& output = outputs.emplace_back(SizesTensor{TypeOf(value)});
    for (int64_t i = 0; i < value.size(); ++i)
      output.elements.push_back(elements[Indices(value.dtype(), value.data())[i]]);
  }
  return outputs;
}

std::optional<bool> Compare(Symbols& symbols, const Node& node, const Size& a, const Size& b) {
  if (node.Is("GreaterEqual")) return symbols.AtLeast(a, b);
  if (node.Is("Greater")) return symbols.AtLeast(a, b + 1);
  if (node.Is("LessEqual")) return symbols.AtLeast(b, a);
  if (node.Is("Less")) return symbols.AtLeast(b, a + 1);
  if (symbols.Equal(a, b)) return node.Is("Equal");
  if (symbols.AtLeast(a, b + 1) == true || symbols.AtLeast(b, a + 1) == true)
    return !node.Is("Equal");
  return std::nullopt;
}

Size Combine(Symbols& symbols, const Node& node, const Size& a, const Size& b) {
  if (node.IsAnyOf({"Add", "AddV2"})) return a + b;
  if (node.Is("Sub")) return a - b;
  if (node.Is("Mul")) return a * b;
  if (node.IsAnyOf({"FloorDiv", "FloorMod"})) {
    const Size quotient = a / b;
    if (!quotient.known() || symbols.AtLeast(b, 1) != true) return Size::Unknown();
    return node.Is("FloorDiv") ? quotient : 0;
  }
  if (node.types[0].dtype == DType::kBool) {
    const std::optional<bool> holds = Compare(symbols, node, a, b);
    return holds ? Size(*holds ? 1 : 0) : Size::Unknown();
  }
  const std::optional<bool> larger = symbols.AtLeast(a, b);
  return !larger ? Size::Unknown() : *larger == node.Is("Maximum") ? a : b;
}

Tensors Calculate(const Graph& graph, const Node& node) {
  const Port x = node.inputs[0];
  SizesTensor result{{node.types[0].dtype, x.shape()}, *ElementsOf(graph, x)};
  if (node.Is("Neg")) {
    for (Size& element : result.elements) element = 0 - element;
  } else if (node.Is("Prod")) {
    const std::optional<Sizes> axes = ElementsOf(graph, node.inputs[1]);
    if (x.shape()->rank() != 1 || node.inputs[1].shape()->rank() > 1 ||
        (axes != Sizes{0} && axes != Sizes{-1}))
      return std::nullopt;
    result.type.shape = node.attr("keep_dims").AsBool() ? Shape{1} : Shape();
    result.elements = {Product(result.elements)};
  } else if (!node.Is("Cast")) {
    const Sizes a = std::exchange(result.elements, {});
    const Sizes b = *ElementsOf(graph, node.inputs[1]);
    const absl::StatusOr<Shape> shape = Broadcast(*x.shape(), *node.inputs[1].shape());
    if (!shape.ok() || (a.size() != 1 && b.size() != 1 && x.shape() != node.inputs[1].shape()))
      return std::nullopt;
    result.type.shape = *shape;
    for (int64_t i = 0; i < shape->size(); ++i)
      result.elements.push_back(Combine(*graph.symbols, node, a[i % a.size()], b[i % b.size()]));
  }
  return std::vector{std::move(result)};
}

}  // namespace

Tensors ComputeSizes(const Graph& graph, const Node& node, Environment& environment) {
  if (node.IsAnyOf({"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"}))
    return std::ranges::all_of(node.inputs, IsSizes) ? Calculate(graph, node) : std::nullopt;
  const auto integers = [](const TensorType& type) {
    return type.dtype == DType::kInt32 || type.dtype == DType::kInt64;
  };
  if (node.types.empty() || !std::ranges::all_of(node.types, integers)) return std::nullopt;
  if (node.IsAnyOf({"Shape", "ShapeN", "Size", "Rank", "_Sizes", "_Counts"}))
    return Measure(graph, node);
  if (!std::ranges::all_of(node.inputs, IsSizes)) return std::nullopt;
  int first = 0;
  if (const int count = MovedInputs(node, first); count > 0)
    return Move(graph, node, first, count, environment);
  if (node.IsAnyOf({"Add", "AddV2", "Cast", "FloorDiv", "FloorMod", "Maximum", "Minimum", "Mul",
                    "Neg", "Prod", "Sub"}))
    return Calculate(graph, node);
  return std::nullopt;
}

}  // namespace runnel::internal

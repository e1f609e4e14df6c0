// Whole numbers that a model turns into integers only to multiply them, and then reads as floats,
// stay float32 throughout. So the product is a tuned one, and what is around it is fused.
//
//   q = Clip(Round(x * scale), -127, 127)
//   Cast(BatchMatMulV3(Cast(q, int8), w), float32)   =>   BatchMatMulV2(q, Cast(w, float32))
//
// The model's own rounding stays, so the numbers are the same but for a NaN, which is kept, and for
// sums past 2^24, which round on the way as well as at the end, like any float32 product.

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// How far back a question about a tensor is followed.
constexpr int kMaxDepth = 8;

// Of a tensor of whole numbers.
struct Bounds {
  double low = -INFINITY;
  double high = INFINITY;

  bool Within(Bounds outer) const { return low >= outer.low && high <= outer.high; }
};

constexpr Bounds kEightBits = {-UINT8_MAX, UINT8_MAX};
constexpr Bounds kInt32 = {INT32_MIN, INT32_MAX};

std::optional<Bounds> BoundsOfType(DType dtype) {
  if (dtype == DType::kInt8) return Bounds{INT8_MIN, INT8_MAX};
  if (dtype == DType::kUint8) return Bounds{0, UINT8_MAX};
  return dtype == DType::kInt32 ? std::optional(kInt32) : std::nullopt;
}

bool OnlyMoves(const Node& node) {
  return node.IsAnyOf({"ExpandDims", "Reshape", "Squeeze", "Transpose"});
}

std::optional<Bounds> BoundsOfElements(const Value& floats) {
  Bounds bounds = {INFINITY, -INFINITY};
  for (const double x : floats.elements<float>()) {
    if (x != std::floor(x)) return std::nullopt;
    bounds = {std::min(bounds.low, x), std::max(bounds.high, x)};
  }
  return bounds;
}

// None unless the tensor is sure to hold whole numbers.
std::optional<Bounds> WholeBounds(Port port, int depth = 0) {
  if (port.dtype() != DType::kFloat32) return BoundsOfType(port.dtype());
  if (port.constant() != nullptr)
    return port.type().storage.plain() ? BoundsOfElements(*port.constant()) : std::nullopt;
  const Node& node = *port.node;
  if (node.IsAnyOf({"Ceil", "Floor", "Rint", "Round"})) return Bounds();
  if (node.inputs.empty() || depth == kMaxDepth) return std::nullopt;
  if (node.Is("Cast") || OnlyMoves(node)) return WholeBounds(node.inputs[0], depth + 1);
  const bool multiplies = node.IsAnyOf({"BatchMatMul", "BatchMatMulV2", "Einsum", "MatMul"});
  if (!multiplies && !node.IsAnyOf({"ClipByValue", "Maximum", "Minimum"})) return std::nullopt;

  std::vector<Bounds> of;
  for (const Port& input : node.inputs) {
    const std::optional<Bounds> bounds = WholeBounds(input, depth + 1);
    if (!bounds || (multiplies && !bounds->Within(kEightBits))) return std::nullopt;
    of.push_back(*bounds);
  }
  // Tens of thousands of the largest terms would overflow, and the model would be lost anyway.
  if (multiplies) return of.size() == 2 ? std::optional(kInt32) : std::nullopt;
  const auto larger = [](Bounds a, Bounds b) {
    return Bounds{std::max(a.low, b.low), std::max(a.high, b.high)};
  };
  const auto smaller = [](Bounds a, Bounds b) {
    return Bounds{std::min(a.low, b.low), std::min(a.high, b.high)};
  };
  if (node.Is("ClipByValue")) return larger(smaller(of[0], of[2]), of[1]);
  return node.Is("Maximum") ? larger(of[0], of[1]) : smaller(of[0], of[1]);
}

// The integer tensor as float32, if it can be had without making the integers.
Port AsFloats(Builder& builder, Port integers, int depth = 0) {
  const Node& node = *integers.node;
  const std::optional<Bounds> room = BoundsOfType(integers.dtype());
  if (!room || node.guard != builder.root().guard || depth == kMaxDepth) return {};
  if (node.Is("Cast") && node.inputs[0].dtype() == DType::kFloat32) {
    const std::optional<Bounds> bounds = WholeBounds(node.inputs[0]);
    return bounds && bounds->Within(*room) ? node.inputs[0] : Port();
  }
  std::vector<Port> inputs = node.inputs;
  if (OnlyMoves(node)) {
    inputs[0] = AsFloats(builder, inputs[0], depth + 1);
    builder.NameAfter(node);
    return builder.AddLike(node, std::move(inputs));
  }
  const auto eight_bits = [](Port x) {
    return x.dtype() == DType::kInt8 || x.dtype() == DType::kUint8;
  };
  if (!node.Is("BatchMatMulV3") || integers.dtype() != DType::kInt32 ||
      node.only_reader() == nullptr || !std::ranges::all_of(inputs, eight_bits))
    return {};
  for (Port& input : inputs) {
    const Port floats = AsFloats(builder, input, depth + 1);
    builder.NameAfter(node);
    input = floats ? floats : builder.Add("Cast", {input}, {{"DstT", DType::kFloat32}});
  }
  return builder.Add("BatchMatMulV2", std::move(inputs),
                     {{"adj_x", node.attr("adj_x")}, {"adj_y", node.attr("adj_y")}});
}

}  // namespace

absl::StatusOr<bool> WidenIntegers(Graph& graph, Environment& environment) {
  if (!MayReassociate(environment)) return false;
  bool found = false;
  for (const auto& node : graph.nodes()) {
    for (const std::shared_ptr<Graph>& body : node->bodies) {
      ASSIGN_OR_RETURN(const bool inside, WidenIntegers(*body, environment));
      found |= inside;
    }
  }
  const Pattern integers;
  RETURN_IF_ERROR(Rewrite(graph, environment, Is("Cast", {integers}), [&](Rewriter& m) {
    const Port floats = IsFloatOp(m.root()) ? AsFloats(m, m[integers]) : Port();
    found |= static_cast<bool>(floats);
    return floats;
  }));
  return found;
}

}  // namespace runnel::internal

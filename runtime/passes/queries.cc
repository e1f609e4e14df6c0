#include "runtime/passes/queries.h"

#include <algorithm>
#include <functional>

#include "kernels/engine/arithmetic.h"

namespace runnel::internal {

bool IsFloatOp(const Node& node) {
  return node.op != nullptr && !node.types.empty() && node.types[0].dtype == DType::kFloat32;
}

bool IsTunedMatMul(const Node& node) {
  return IsFloatOp(node) && node.IsAnyOf({"MatMul", "BatchMatMul", "BatchMatMulV2"}) &&
         !node.attr(node.Is("MatMul") ? "transpose_a" : "adj_x").AsBool();
}

bool TransposesB(const Node& product) {
  return product.attr(product.Is("MatMul") ? "transpose_b" : "adj_y").AsBool();
}

bool IsChannelsLast(const Node& node) {
  const std::string& format = node.attr("data_format").AsString();
  return format == "NHWC" || format == "NDHWC";
}

bool IsTunedConvolution(const Node& node) {
  return IsFloatOp(node) && node.IsAnyOf({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}) &&
         IsChannelsLast(node);
}

bool IsEmpty(const Shape& sizes) { return std::ranges::count(sizes, 0) > 0; }

Size CountOf(const Graph& graph, const Shape& sizes) {
  return IsFullyKnown(sizes) ? sizes.size() : Product(graph.symbols->Read(sizes));
}

Port BeforeReshapes(Port port) {
  while ((port.node->flags & kReshapes) != 0) port = port.node->inputs[0];
  return port;
}

bool IsNumber(Port port) { return port.constant() != nullptr && port.shape()->size() == 1; }

std::optional<Dims> ConstantInts(Port port) {
  const Value* value = port.constant();
  if (value == nullptr || (port.dtype() != DType::kInt32 && port.dtype() != DType::kInt64))
    return std::nullopt;
  const Indices elements(value->dtype(), value->data());
  Dims ints;
  for (int64_t i = 0; i < value->size(); ++i) ints.push_back(elements[i]);
  return ints;
}

Dims PermutationOf(Port transposed) {
  Dims permutation = *ConstantInts(transposed.node->inputs[1]);
  const int64_t rank = std::ssize(permutation);
  for (int64_t& axis : permutation) axis = (axis + rank) % rank;
  return permutation;
}

Pattern Transposed(const Pattern& x, bool keeping_last) {
  return Is("Transpose", {x, Pattern()}).Where([keeping_last](Port port) {
    return port.sizes() && port.node->inputs[1].constant() != nullptr &&
           (port.node->flags & kReshapes) == 0 && port.sizes()->rank() > 1 &&
           (!keeping_last || PermutationOf(port).back() == port.sizes()->rank() - 1);
  });
}

std::optional<std::vector<float>> ConstantColumns(Port operand, const Shape& result,
                                                  int64_t columns) {
  const Value* value = operand.constant();
  if (value == nullptr || value->size() == 0 || value->shape().rank() > result.rank() ||
      columns > kMaxColumns)
    return std::nullopt;
  const Shape& shape = value->shape();
  const int skipped = result.rank() - shape.rank();
  bool trailing = true;  // It is the result's last dimensions, after any number of ones.
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != result[skipped + axis]) return std::nullopt;
    trailing &= shape[axis] == result[skipped + axis] || shape.size(0, axis + 1) == 1;
  }
  const std::span<const float> elements = value->elements<float>();
  if (std::ranges::adjacent_find(elements, std::not_equal_to()) == elements.end()) {
    return std::vector(columns, elements[0]);
  }
  if (!trailing || columns % value->size() != 0) return std::nullopt;
  std::vector<float> repeated;
  while (std::ssize(repeated) < columns)
    repeated.insert(repeated.end(), elements.begin(), elements.end());
  return repeated;
}

std::optional<ReducedRange> FindReducedRange(const Node& reduction) {
  const std::optional<Dims> axes = ConstantInts(reduction.inputs[1]);
  const PartialShape& sizes = reduction.inputs[0].sizes();
  if (!axes || !sizes || !reduction.types[0].sizes() || IsEmpty(*sizes)) return std::nullopt;
  const Shape& shape = *sizes;
  ReducedRange range;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced =
        std::ranges::count(*axes, axis) + std::ranges::count(*axes, axis - shape.rank()) > 0;
    if (!reduced && range.count == 1) continue;
    if (shape[axis] < 0 || (reduced && shape[axis] > 1 && range.inner > 1)) return std::nullopt;
    int64_t& size = reduced ? range.count : range.inner;
    size = SaturatingMultiply(size, shape[axis]);
  }
  return range;
}

}  // namespace runnel::internal

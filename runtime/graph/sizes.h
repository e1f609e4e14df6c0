// Integer tensors that follow from the sizes of others. All the arithmetic that a model does on
// shapes becomes `_Sizes` nodes, each of which reads only the shapes of its inputs, and so is a
// constant once those are known.

#ifndef RUNNEL_RUNTIME_GRAPH_SIZES_H_
#define RUNNEL_RUNTIME_GRAPH_SIZES_H_

#include <optional>
#include <span>

#include "runtime/graph/graph.h"

namespace runnel::internal {

// Enough for any shape, with two paddings for each dimension.
inline constexpr int64_t kMaxSizeElements = 64;

// A tensor of `type`, whose shape is known, with these elements: a constant or a `_Sizes`, which
// takes its name and guard from `origin`. No Port if an element is unknown, or needs a tensor that
// may not exist before the node at position `before`. It also reads `ranked`, and fails if any
// of those has another rank than now.
Port AddSizes(Graph& graph, const Sizes& elements, const TensorType& type, const Node& origin,
              int before, std::span<const Port> ranked = {});

// Whether the tensor is a constant or a `_Sizes`, small, and of integers.
bool IsSizes(Port port);

// The elements of a small integer tensor whose shape is known, some of which may be unknown.
std::optional<Sizes> ElementsOf(const Graph& graph, Port port);

// The elements and the shape of a `_Sizes` node that need not be in the graph yet.
std::optional<Sizes> FormulaOf(const Graph& graph, const Node& node);
const Shape& ShapeOfSizes(const Node& node);

// Whether two `_Sizes` nodes do the same with their inputs.
bool SameFormula(const Node& a, const Node& b);

OpTable SizesOps();

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_SIZES_H_

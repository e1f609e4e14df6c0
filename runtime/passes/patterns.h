// What several passes look for, and build.

#ifndef RUNNEL_RUNTIME_PASSES_PATTERNS_H_
#define RUNNEL_RUNTIME_PASSES_PATTERNS_H_

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/graph/graph.h"

namespace runnel::internal {

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> ops);

// Whether the node is an op whose first output is float32.
bool IsFloatOp(const Node& node);

// A float32 MatMul or BatchMatMul, and a channels-last float32 convolution, that take a Fusion.
bool IsTunedMatMul(const Node& node);
bool IsTunedConvolution(const Node& node);

bool IsChannelsLast(const Node& node);

// The tensor whose elements `port` is, before any reshaping.
Port BeforeReshapes(Port port);

// The elements of a constant int32 or int64 tensor.
std::optional<Dims> ConstantInts(Port port);

// The value of a constant float32 scalar.
std::optional<float> ConstantFloat(Port port);

// A constant operand of an elementwise op whose result has shape `result`, as one number for each
// of the result's innermost `columns` elements. None if it varies in any other way.
std::optional<std::vector<float>> ConstantColumns(Port operand, const Shape& result,
                                                  int64_t columns);

// The dimensions that a reduction with known shapes removes, if they are neighbours in memory: its
// input is [any, count, inner]. None if the input is empty.
struct ReducedRange {
  int64_t count = 1;
  int64_t inner = 1;
};
std::optional<ReducedRange> FindReducedRange(const Node& reduction);

// Adds a node that takes the place of the first output of `old`, whose type it has.
absl::StatusOr<Node*> Substitute(Graph& graph, Node& old, std::string_view op,
                                 std::vector<Port> inputs, Attrs attrs);

Port AddFloats(Graph& graph, const std::vector<float>& values);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_PATTERNS_H_

// What several passes ask of a node or a tensor.

#ifndef RUNNEL_RUNTIME_PASSES_QUERIES_H_
#define RUNNEL_RUNTIME_PASSES_QUERIES_H_

#include <optional>
#include <vector>

#include "runtime/graph/rewrite.h"  // IWYU pragma: export

namespace runnel::internal {

// Whether a pass may compute the same real numbers by other steps, which round differently.
inline bool MayReassociate(const Environment& environment) {
  return environment.precision != Precision::kExact;
}

// Whether the node is an op whose first output is float32.
bool IsFloatOp(const Node& node);

// A float32 MatMul or BatchMatMul, and a channels-last float32 convolution, that take a Fusion.
bool IsTunedMatMul(const Node& node);
bool IsTunedConvolution(const Node& node);

// Whether a tuned product reads its second input transposed.
bool TransposesB(const Node& product);

bool IsChannelsLast(const Node& node);

// Whether a tensor of these sizes is sure to have no elements, and how many it has.
bool IsEmpty(const Shape& sizes);
Size CountOf(const Graph& graph, const Shape& sizes);

// The tensor whose elements `port` is, before any reshaping.
Port BeforeReshapes(Port port);

// Whether it is a constant of one element.
bool IsNumber(Port port);

// The elements of a constant int32 or int64 tensor.
std::optional<Dims> ConstantInts(Port port);

// A Transpose of `x` that really moves elements, and the permutation of one.
Pattern Transposed(const Pattern& x, bool keeping_last);
Dims PermutationOf(Port transposed);

// The most numbers in a row that a pass works out. They are on the heap, outside the memory limit.
inline constexpr int64_t kMaxColumns = 1 << 20;

// A constant operand of an elementwise op whose result has shape `result`, as one number for each
// of the result's innermost `columns` elements. None if it varies in any other way, or past
// kMaxColumns.
std::optional<std::vector<float>> ConstantColumns(Port operand, const Shape& result,
                                                  int64_t columns);

// The dimensions that a reduction removes, if they are neighbours in memory: its input is
// [any, count, inner]. None if either size is unknown, or the input is sure to be empty.
struct ReducedRange {
  int64_t count = 1;
  int64_t inner = 1;
};
std::optional<ReducedRange> FindReducedRange(const Node& reduction);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_QUERIES_H_

#ifndef RUNNEL_RUNTIME_PASSES_SIZE_ARITHMETIC_H_
#define RUNNEL_RUNTIME_PASSES_SIZE_ARITHMETIC_H_

#include <optional>
#include <vector>

#include "kernels/environment.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// A tensor for each output of `node`, if they all follow from the sizes in `graph`, which has
// symbols. The node reads that graph, and is not in it.
//
//   Pack(StridedSlice(Shape(x: [b,n,8]), 0) * 2, 8)   =>   [2*b, 8]
struct SizesTensor {
  TensorType type;
  Sizes elements;  // Those of a bool tensor are 0 or 1.
};
std::optional<std::vector<SizesTensor>> ComputeSizes(const Graph& graph, const Node& node,
                                                     Environment& environment);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_SIZE_ARITHMETIC_H_

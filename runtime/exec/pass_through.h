// Which tensors a loop or a conditional may hand on unchanged.
//
// A tensor with an owner is handed on by sharing it. One in an arena, or borrowed from the host,
// has to be copied each time. So those that may be handed on get an owner once, ahead of any loop.

#ifndef RUNNEL_RUNTIME_EXEC_PASS_THROUGH_H_
#define RUNNEL_RUNTIME_EXEC_PASS_THROUGH_H_

#include <cstdint>
#include <vector>

#include "runtime/graph/graph.h"

namespace runnel::internal {

// Whether copying such a tensor costs more than the allocation that sharing it may lead to.
inline bool WorthSharing(DType dtype, const Shape& shape) {
  constexpr int64_t kMaxCopiedBytes = 8 << 10;
  return IsBoxed(dtype) || shape.size() * static_cast<int64_t>(SizeOf(dtype)) > kMaxCopiedBytes;
}

// Whether `node` is control flow that may hand on its input `i`, as an output or within its bodies.
bool MayHandOn(const Node& node, int i);

// For each input of `graph`, whether it may become an output or be handed on by a node.
std::vector<bool> InputsHandedOn(const Graph& graph);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PASS_THROUGH_H_

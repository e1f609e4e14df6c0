#ifndef RUNNEL_RUNTIME_GRAPH_VERIFY_H_
#define RUNNEL_RUNTIME_GRAPH_VERIFY_H_

#include "kernels/environment.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// Fails, naming the node, if a tidy graph or one of its bodies says anything untrue of itself: if
// its order or readers are stale, a node does not fit its op's signature, a packed constant reaches
// an op that cannot read it, or a type is not the one that the op's function gives.
absl::Status Verify(const Graph& graph, Environment& environment);

// Whether the environment variable RUNNEL_VERIFY asks for that after each pass. Read once.
bool VerifiesPasses();

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_VERIFY_H_

// The bridge from a node to its op's function.

#ifndef RUNNEL_RUNTIME_GRAPH_PREPARE_H_
#define RUNNEL_RUNTIME_GRAPH_PREPARE_H_

#include <span>
#include <vector>

#include "kernels/environment.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// Calls the op's function on `inputs`, which stand for the node's. Fails, as if a value were
// needed, when the op needs a shape that is unknown. Errors do not name the node.
absl::StatusOr<Preparation> PrepareNode(const Node& node, std::span<const OpInput> inputs,
                                        Environment& environment, bool shapes_only);

// The same, with what the node's graph says of its inputs.
absl::StatusOr<Preparation> PrepareNode(const Node& node, Environment& environment,
                                        bool shapes_only);

// Gives `node` the output types that its function declared, and kReshapes if that fits it.
void AdoptTypes(Node& node, const Preparation& prepared);

// Whether the op only gives its first input another shape.
bool OnlyReshapes(const Node& node, const Preparation& prepared);

// Adds the nodes of the expansion in `prepared` to `graph`, reading `inputs`, and returns the
// tensors that stand for the outputs of `origin`.
absl::StatusOr<std::vector<Port>> AddExpansion(Graph& graph, const Preparation& prepared,
                                               std::span<const Port> inputs, const Node& origin);

// Runs a prepared op that is no expansion, with outputs and scratch space from the call's
// allocator. Each of the call's output operands, `outputs`, has a slot to itself in `slots`.
absl::Status RunUnplanned(const Preparation& prepared, const Call& call, const Operand* outputs,
                          Value* slots);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_PREPARE_H_

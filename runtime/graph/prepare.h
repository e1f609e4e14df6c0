// The bridge from a node to its op's function.

#ifndef RUNNEL_RUNTIME_GRAPH_PREPARE_H_
#define RUNNEL_RUNTIME_GRAPH_PREPARE_H_

#include <optional>
#include <span>
#include <vector>

#include "kernels/environment.h"
#include "runtime/graph/graph.h"
#include "runtime/shapes/rule.h"

namespace runnel::internal {

// What the node's graph says of its inputs.
absl::InlinedVector<OpInput, 8> InputsOf(const Node& node);

// Why an op's function is called: for its outputs' types alone, for a kernel that may run only
// once, or for one that is worth any preparation.
enum class Purpose { kShapes, kFleeting, kLasting };

// Calls the op's function on `inputs`, which stand for the node's. Fails, as if a value were
// needed, when the op needs a shape that is unknown. Errors do not name the node.
absl::StatusOr<Preparation> PrepareNode(const Node& node, std::span<const OpInput> inputs,
                                        Environment& environment, Purpose purpose);

// The same, on InputsOf() the node.
absl::StatusOr<Preparation> PrepareNode(const Node& node, Environment& environment,
                                        Purpose purpose);

// What the op expands into, if it can say without knowing all the sizes. See kAnySizes.
std::optional<Preparation> ExpandPartly(const Graph& graph, const Node& node,
                                        Environment& environment);

// Applies the op's rule to what `graph`, which has symbols, says of the node's inputs.
Inference Infer(const Graph& graph, const Node& node);

// Gives the outputs of `node` that have no shape what `inference` says, with a label for each size
// that is unknown, and the node kReshapes if that fits it.
void AdoptSizes(Graph& graph, Node& node, const Inference& inference);

// Gives `node` the output types that its function declared, and kReshapes if that fits it.
void AdoptTypes(Node& node, const Preparation& prepared);

// Whether nothing that is known of one contradicts the other.
bool MayAgree(const TensorType& a, const TensorType& b);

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

// The outputs of a prepared op that is no expansion, on inputs that all have their elements.
absl::StatusOr<std::vector<Value>> Evaluate(std::span<const OpInput> inputs,
                                            const Preparation& prepared, Environment& environment);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_PREPARE_H_

// Rewrites of a Graph. Each takes a tidy graph, and is described in its file.

#ifndef RUNNEL_RUNTIME_PASSES_PASSES_H_
#define RUNNEL_RUNTIME_PASSES_PASSES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/environment.h"
#include "kernels/state/variable.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// A copy of `graph` for inputs of these types, with every shape and value worked out that can be.
absl::StatusOr<Graph> Specialize(const Graph& graph, std::span<const TensorType> inputs,
                                 Environment& environment);

// The same, for the types that the graph's inputs have already, and through the ops' functions
// alone. So each shape is known wholly or not at all, and the result has no symbols.
absl::StatusOr<Graph> Specialize(const Graph& graph, Environment& environment);

// Specialize(), for `inputs` whose unknown sizes are those of `examples` this time. The result has
// one more output: the conditions under which it is right for other sizes. See Symbols. None if
// they make a node sure to fail.
absl::StatusOr<std::optional<Graph>> Generalize(const Graph& graph,
                                                std::span<const TensorType> inputs,
                                                std::span<const TensorType> examples,
                                                Environment& environment);

// Specialize(), for a graph from Generalize() and inputs that fit its own. None unless they also
// meet its conditions.
absl::StatusOr<std::optional<Graph>> Bind(const Graph& general, std::span<const TensorType> inputs,
                                          Environment& environment);

// A variable whose value has become a constant. That holds while its version stays the same.
struct FoldedVariable {
  const Variable* variable;
  uint64_t version;
};

struct VariableUse {
  std::vector<FoldedVariable> folded;
  bool writes = false;        // A variable may change.
  bool writes_state = false;  // A variable or a table may.
};

// Turns reads of the variables that `graph` never writes into constants, if `may_fold` agrees.
VariableUse FoldVariables(Graph& graph, absl::FunctionRef<bool(const Variable*)> may_fold);

// For a graph fresh from lowering: makes a mixed-precision model compute in float32.
absl::Status WidenHalves(Graph& graph, Environment& environment);

// Makes the 8-bit products whose results are read as floats compute in float32. Returns whether it
// found any, and then the graph has to be specialised again.
absl::StatusOr<bool> WidenIntegers(Graph& graph, Environment& environment);

// The optimising passes that need no shapes, for a Program.
absl::Status OptimizeProgram(Graph& graph, Environment& environment);

// The fusions, and those again where ranks and sizes tell more.
absl::Status Fuse(Graph& graph, Environment& environment);

// Fuse(), and then the passes that weigh up the sizes of one Plan.
absl::Status Tune(Graph& graph, Environment& environment);

// After each of these, those three tidy the graph, and verify it if VerifiesPasses().
absl::Status Canonicalize(Graph& graph, Environment& environment);
absl::Status ChoosePrecision(Graph& graph, Environment& environment);
absl::Status FoldHeads(Graph& graph, Environment& environment);
absl::Status FoldPadding(Graph& graph, Environment& environment);
absl::Status FoldTransposes(Graph& graph, Environment& environment);
absl::Status FuseActivations(Graph& graph, Environment& environment);
absl::Status FuseAttention(Graph& graph, Environment& environment);
absl::Status FuseElementwise(Graph& graph, Environment& environment);
absl::Status FuseEpilogues(Graph& graph, Environment& environment);
absl::Status FuseLayerNorms(Graph& graph, Environment& environment);
absl::Status FuseUpdates(Graph& graph, Environment& environment);
absl::Status HoistProjections(Graph& graph, Environment& environment);
absl::Status MergeBranches(Graph& graph, Environment& environment);
absl::Status NoteGrids(Graph& graph, Environment& environment);
absl::Status PackHeldWeights(Graph& graph, Environment& environment);
absl::Status RecognizeGelu(Graph& graph, Environment& environment);
absl::Status ShareResults(Graph& graph, Environment& environment);
absl::Status ShortenReshapes(Graph& graph, Environment& environment);
absl::Status SliceChains(Graph& graph, Environment& environment);
absl::Status TuneReductions(Graph& graph, Environment& environment);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_PASSES_H_

#ifndef RUNNEL_RUNTIME_PASSES_EXAMPLES_H_
#define RUNNEL_RUNTIME_PASSES_EXAMPLES_H_

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/environment.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// What the tensors of a graph with symbols are for one set of inputs. Where no rule gives a node's
// shape, its function does for these, and then the rank is assumed and each size is a symbol with
// an example. So one op without a rule does not cost all that follows it its fusions.
class Examples {
 public:
  // Both outlive this.
  Examples(Graph& graph, Environment& environment) : graph_(graph), environment_(environment) {}

  // Says that `port`, which is as general as its type says, is `example` this time.
  void Set(Port port, const TensorType& example);

  // Whether the example is a list of which the type says less.
  bool KnowsMoreOf(Port port) const { return lists_.contains(port); }

  // Whether each input of `node` has a shape this time.
  bool Cover(const Node& node) const;

  // Calls Set() for the outputs of `node` that need it. If VerifiesPasses(), it fails where a rule
  // has said something else than the op's function does.
  absl::Status Learn(Node& node);

  // An int64 vector that is constant and not negative for all the inputs that the graph is right
  // for. The symbols have no examples from now on.
  Port TakeConditions();

 private:
  TensorType TypeOf(Port port) const;
  absl::StatusOr<std::vector<TensorType>> Outputs(const Node& node) const;

  Graph& graph_;
  Environment& environment_;
  absl::flat_hash_map<Port, TensorType> lists_;
  std::vector<Port> ranked_;  // Those whose rank is assumed.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_EXAMPLES_H_

// v1 conditionals as plain dataflow.
//
// In TensorFlow, a Switch makes one output dead, deadness spreads downstream, and a Merge ends it.
// Such nets are often too irregular to be read as an If. So each tensor gets the set of conditions
// under which it is alive, each node is guarded by a bool tensor that says whether they hold, and
// the Switches disappear. Constant folding then removes the branches that are never taken.
//
// Only a list's Switch stays, to move it to the side that is alive. A list is updated in place by
// its last reader, which a branch would otherwise never be, with the Merge still to come.

#ifndef RUNNEL_RUNTIME_LOWER_GUARDS_H_
#define RUNNEL_RUNTIME_LOWER_GUARDS_H_

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// A set of conditions, by its number in a Guards.
enum class Guard : int { kAlways = 0 };

// A tensor while a graph is lowered.
struct Wire {
  Port port;
  Guard guard = Guard::kAlways;
  // If set, `port` is a reference variable of this type, to be read where its value is needed.
  DType referent = DType::kInvalid;
};

// The guards of one Graph.
class Guards {
 public:
  explicit Guards(Graph& graph) : graph_(graph) { Intern({}); }

  Guard Both(Guard a, Guard b);

  // The bool tensor for Node::guard. Null for kAlways.
  absl::StatusOr<Port> Tensor(Guard guard);

  // The false and the true output of a Switch that is alive under `guard`, as `origin` is.
  absl::StatusOr<std::vector<Wire>> Switch(Wire input, Port predicate, Guard guard,
                                           const Node& origin);

  // The outputs of a Merge: whichever of `inputs` is alive, and its position.
  absl::StatusOr<std::vector<Wire>> Merge(std::span<const Wire> inputs, Node origin);

  // The tensor, and a step that fails if it is dead.
  absl::StatusOr<Port> Alive(Wire wire, Node origin);

 private:
  // Sorted. 2 * n stands for predicate n being false, and 2 * n + 1 for its being true. A
  // predicate's own conditions are older than it, so testing them in order never reads a dead one.
  using Conditions = std::vector<int>;

  struct Predicate {
    Port port;
    std::string name;  // Of the Switch that first used it.
  };

  // `guard`, and that `predicate` is `wanted`. `predicate` is alive under `guard`.
  absl::StatusOr<Guard> When(Guard guard, Port predicate, bool wanted, const Node& origin);

  Guard Intern(const Conditions& conditions);
  const Conditions& ConditionsOf(Guard guard) const { return *sets_[static_cast<int>(guard)]; }
  absl::StatusOr<Port> TensorOrTrue(Guard guard);
  absl::StatusOr<Guard> Either(Guard a, Guard b, const Node& origin);

  Graph& graph_;
  std::vector<Predicate> predicates_;
  absl::flat_hash_map<Port, int> predicate_numbers_;
  std::map<Conditions, Guard> numbers_;
  std::vector<const Conditions*> sets_;
  absl::flat_hash_map<Guard, Port> tensors_;
  // By list, predicate and guard, since each branch has a Switch of its own in the model.
  absl::flat_hash_map<std::tuple<Port, Port, Guard>, Node*> routes_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_GUARDS_H_

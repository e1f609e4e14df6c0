#ifndef RUNNEL_RUNTIME_EXEC_PROGRAM_H_
#define RUNNEL_RUNTIME_EXEC_PROGRAM_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/exec/plan_cache.h"

namespace runnel::internal {

// A graph that is ready for inputs of any shape. The bodies of its loops and conditionals are
// Programs too. Thread-safe.
//
// The passes run once, with symbols for the sizes that vary. A new shape only binds that general
// graph, which gives a fleeting Plan, and a shape that keeps coming gets a tuned one.
class Program {
 public:
  using PlanPtr = std::shared_ptr<const Plan>;

  // `graph` is specialised. A size is taken to vary if it is unknown in `declared`, which has a
  // shape for each input or is empty, and otherwise once it has been seen to.
  static absl::StatusOr<std::shared_ptr<Program>> Make(Graph graph, Handover handover,
                                                       Environment& environment,
                                                       std::span<const PartialShape> declared = {});

  Program(Graph graph, Handover handover, Environment& environment,
          std::span<const PartialShape> declared);

  const Graph& graph() const { return graph_; }
  const PlanCache& cache() const { return cache_; }

  // See InputsHandedOn().
  bool hands_on(int input) const { return handed_on_[input]; }

  // A tuned Plan, unless a fleeting one will do. `inputs` have no labels.
  absl::StatusOr<PlanPtr> PlanFor(std::span<const TensorType> inputs, bool fleeting);

  // The cached Plan for a Run on inputs like these, or null. It allocates nothing, but for the one
  // call that finds that these shapes have come often enough, and tunes a Plan for them.
  PlanPtr PlanForRun(absl::FunctionRef<const Value&(int)> input);

 private:
  using Generals = std::vector<std::shared_ptr<const Graph>>;

  Generals generals();
  absl::StatusOr<PlanPtr> BindAny(std::span<const std::shared_ptr<const Graph>> generals,
                                  std::span<const TensorType> inputs, bool fleeting) const;
  absl::StatusOr<PlanPtr> Rewrite(std::span<const TensorType> inputs, bool fleeting);

  const Graph graph_;
  const Handover handover_;
  const std::vector<bool> handed_on_;
  Environment& environment_;
  PlanCache cache_;

  std::mutex generals_mutex_;  // Guards generals_.
  Generals generals_;          // The graph after the passes, for each set of conditions met so far.

  // Held while the passes run on `graph_`, so that callers who arrive together pack the weights
  // once. It guards the rest.
  std::mutex rewrite_mutex_;
  std::vector<TensorType> seen_;  // What has held for each input so far.
  bool planned_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PROGRAM_H_

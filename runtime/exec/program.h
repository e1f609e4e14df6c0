#ifndef RUNNEL_RUNTIME_EXEC_PROGRAM_H_
#define RUNNEL_RUNTIME_EXEC_PROGRAM_H_

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/exec/plan.h"

namespace runnel::internal {

// A graph that is ready for inputs of any shape, with a cache of its Plans that is bounded in
// bytes. The bodies of its loops and conditionals are Programs too. Thread-safe.
class Program {
 public:
  using PlanPtr = std::shared_ptr<const Plan>;

  // `graph` is specialised.
  static absl::StatusOr<std::shared_ptr<Program>> Make(Graph graph, Handover handover,
                                                       Environment& environment);

  Program(Graph graph, Handover handover, Environment& environment);

  // See InputsHandedOn().
  bool hands_on(int input) const { return handed_on_[input]; }

  absl::StatusOr<PlanPtr> PlanFor(std::span<const TensorType> inputs);

  // The cached Plan for inputs like these, or null. Allocates nothing.
  PlanPtr CachedPlan(absl::FunctionRef<const Value&(int)> input);

 private:
  using Entries = std::list<std::pair<size_t, PlanPtr>>;  // With their keys; the last used first.

  PlanPtr Find(size_t key, absl::FunctionRef<bool(const Plan&)> fits);
  void Insert(size_t key, PlanPtr plan);

  const Graph graph_;
  const Handover handover_;
  const std::vector<bool> handed_on_;
  Environment& environment_;
  std::mutex build_mutex_;  // So that callers who arrive together pack the weights once.
  std::mutex mutex_;
  Entries entries_;
  std::unordered_multimap<size_t, Entries::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PROGRAM_H_

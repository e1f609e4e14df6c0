#ifndef RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_
#define RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "runtime/exec/plan.h"

namespace runnel::internal {

// The Plans of one Program by their input types, bounded in bytes. Thread-safe.
class PlanCache {
 public:
  using PlanPtr = std::shared_ptr<const Plan>;

  // Each gives null if there is none. Neither allocates.
  PlanPtr Find(std::span<const TensorType> inputs);
  PlanPtr Find(int count, absl::FunctionRef<const Value&(int)> input);

  // In place of any Plan for the same types.
  void Insert(PlanPtr plan);

 private:
  using Entries = std::list<std::pair<size_t, PlanPtr>>;  // With their keys; the last used first.
  using Index = std::unordered_multimap<size_t, Entries::iterator>;
  using Fits = absl::FunctionRef<bool(const Plan&)>;

  PlanPtr Use(size_t key, Fits fits);
  Index::iterator Locate(size_t key, Fits fits);

  std::mutex mutex_;  // Guards all the rest.
  Entries entries_;
  Index index_;
  size_t bytes_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_

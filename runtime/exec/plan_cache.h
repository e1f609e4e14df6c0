#ifndef RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_
#define RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "allocator/caches.h"
#include "runtime/exec/plan.h"

namespace runnel::internal {

// The Plans of one Program by their input types, bounded in bytes. Thread-safe.
class PlanCache {
 public:
  using PlanPtr = std::shared_ptr<const Plan>;

  // The Plans that nothing else holds go when `caches`, if any, are asked to drop what is unused.
  explicit PlanCache(Caches* caches = nullptr);

  // Whether `plan` is for inputs like these.
  static bool IsFor(const Plan& plan, absl::FunctionRef<const Value&(int)> input);

  // Each gives null if there is none. Neither allocates.
  PlanPtr Find(std::span<const TensorType> inputs);
  PlanPtr Find(int count, absl::FunctionRef<const Value&(int)> input);

  // In place of any Plan for the same types.
  void Insert(PlanPtr plan);

  // How many Plans have had to make room for others.
  uint64_t overflows() const { return overflows_.load(); }

 private:
  using Entries = std::list<std::pair<size_t, PlanPtr>>;  // With their keys; the last used first.
  using Index = std::unordered_multimap<size_t, Entries::iterator>;
  using Fits = absl::FunctionRef<bool(const Plan&)>;

  PlanPtr Use(size_t key, Fits fits);
  Index::iterator Locate(size_t key, Fits fits);
  void Evict(Index::iterator indexed, Entries& evicted);
  void Shed(Caches::Dropped& dropped);

  std::atomic<uint64_t> overflows_ = 0;
  alignas(kCacheLine) std::mutex mutex_;  // Guards all the rest.
  Entries entries_;
  Index index_;
  size_t bytes_ = 0;
  Caches::Member member_;  // Last, so that it is the first to go.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_PLAN_CACHE_H_

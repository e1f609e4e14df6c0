#include "runtime/exec/plan_cache.h"

#include <algorithm>
#include <thread>

#include "absl/container/flat_hash_set.h"

namespace runnel::internal {
namespace {

// Plans share packed weights and own no arena, so losing one costs only binding it again. A large
// model has large Plans, and its cache may take half of what its weights do, within these bounds.
constexpr size_t kMinCacheBytes = size_t{8} << 20;
constexpr size_t kMaxCacheBytes = size_t{32} << 20;
constexpr size_t kMinCachedPlans = 4;

size_t CapacityFor(const Plan& plan) {
  absl::flat_hash_set<const void*> counted;
  size_t bytes = 0;
  for (const Value& weights : plan.weights) {
    if (counted.insert(weights.data()).second) bytes += weights.bytes();
  }
  return std::clamp(bytes / 2, kMinCacheBytes, kMaxCacheBytes);
}

size_t Mix(size_t key, const Shape& shape) {
  constexpr size_t kOddMultiplier = 0x9e3779b97f4a7c15;
  for (const int64_t size : shape) key = (key + size) * kOddMultiplier;
  return key + 1;
}

size_t Mix(size_t key, const TensorType& type) { return type.shape ? Mix(key, *type.shape) : key; }

}  // namespace

PlanCache::PlanCache(Caches* caches)
    : member_(caches, [this](Caches::Dropped& dropped) { Shed(dropped); }) {}

bool PlanCache::IsFor(const Plan& plan, absl::FunctionRef<const Value&(int)> input) {
  for (int i = 0; i < plan.input_count(); ++i) {
    const TensorType& type = plan.input_type(i);
    if (type.dtype != input(i).dtype() || type.shape != input(i).shape()) return false;
  }
  return true;
}

PlanCache::Index::iterator PlanCache::Locate(size_t key, Fits fits) {
  for (auto [candidate, end] = index_.equal_range(key); candidate != end; ++candidate) {
    if (fits(*candidate->second->second)) return candidate;
  }
  return index_.end();
}

PlanCache::PlanPtr PlanCache::Use(size_t key, Fits fits) {
  const std::lock_guard lock(mutex_);
  const auto found = Locate(key, fits);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return entries_.front().second;
}

PlanCache::PlanPtr PlanCache::Find(std::span<const TensorType> inputs) {
  size_t key = 0;
  for (const TensorType& type : inputs) key = Mix(key, type);
  return Use(key, [&](const Plan& plan) {
    return std::ranges::equal(plan.inputs(), inputs, {}, &Terminal::type);
  });
}

PlanCache::PlanPtr PlanCache::Find(int count, absl::FunctionRef<const Value&(int)> input) {
  size_t key = 0;
  for (int i = 0; i < count; ++i) key = Mix(key, input(i).shape());
  return Use(key, [&](const Plan& plan) { return IsFor(plan, input); });
}

void PlanCache::Evict(Index::iterator indexed, Entries& evicted) {
  bytes_ -= indexed->second->second->bytes;
  evicted.splice(evicted.end(), entries_, indexed->second);
  index_.erase(indexed);
}

void PlanCache::Shed(Caches::Dropped& dropped) {
  constexpr int kMaxTries = 100;
  Entries evicted;
  std::unique_lock lock(mutex_, std::defer_lock);
  for (int tries = 1; !lock.try_lock(); ++tries) {
    if (tries == kMaxTries) return;
    std::this_thread::yield();
  }
  for (auto next = index_.begin(); next != index_.end();) {
    const auto indexed = next++;
    if (indexed->second->second.use_count() > 1) continue;
    dropped.push_back(indexed->second->second);
    Evict(indexed, evicted);
  }
}

void PlanCache::Insert(PlanPtr plan) {
  size_t key = 0;
  for (const Terminal& input : plan->inputs()) key = Mix(key, input.type);
  const size_t capacity = CapacityFor(*plan);
  Entries evicted;  // Destroyed once the lock is released.
  const std::lock_guard lock(mutex_);
  const auto same = Locate(key, [&](const Plan& other) {
    return std::ranges::equal(other.inputs(), plan->inputs(), {}, &Terminal::type, &Terminal::type);
  });
  if (same != index_.end()) Evict(same, evicted);

  // Both steps that can fail come before anything is changed.
  Entries added = {{key, std::move(plan)}};
  index_.emplace(key, added.begin());
  bytes_ += added.front().second->bytes;
  entries_.splice(entries_.begin(), added);
  while (bytes_ > capacity && entries_.size() > kMinCachedPlans) {
    const auto& [last_key, last] = entries_.back();
    Evict(Locate(last_key, [&](const Plan& other) { return &other == last.get(); }), evicted);
    ++overflows_;
  }
}

}  // namespace runnel::internal

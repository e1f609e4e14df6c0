#include "allocator/caches.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace runnel::internal {

Caches::Member::Member(Caches* caches, Shed shed) : caches_(caches) {
  if (caches_ == nullptr) return;
  const std::lock_guard lock(caches_->mutex_);
  entry_ = caches_->members_.insert(caches_->members_.end(), std::move(shed));
}

Caches::Member::~Member() {
  if (caches_ == nullptr) return;
  const std::lock_guard lock(caches_->mutex_);
  caches_->members_.erase(entry_);
}

bool Caches::DropUnused() {
  {
    ++dropping_;
    const absl::Cleanup done = [this] { --dropping_; };
    Dropped dropped;  // Destroyed once the lock is released, since it may own Members.
    const std::lock_guard lock(mutex_);
    for (const Shed& shed : members_) shed(dropped);
    if (!dropped.empty()) return true;
  }
  // With a bound, since a fork may have left that thread behind.
  constexpr int kMaxNaps = 1000;
  for (int naps = 0; naps < kMaxNaps && dropping_ > 0; ++naps)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  return false;
}

}  // namespace runnel::internal

#include "allocator/caches.h"

#include <utility>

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
  Dropped dropped;  // Destroyed once the lock is released, since it may own Members.
  const std::lock_guard lock(mutex_);
  for (const Shed& shed : members_) shed(dropped);
  return !dropped.empty();
}

}  // namespace runnel::internal

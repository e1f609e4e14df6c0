#include "core/fair_shared_mutex.h"

#include <chrono>
#include <climits>
#include <thread>

namespace runnel::internal {
namespace {

constexpr uint64_t kDone = uint64_t{1} << 32;

}  // namespace

void FairSharedMutex::lock() {
  ++writers_;
  mutex_.lock();
}

void FairSharedMutex::unlock() {
  mutex_.unlock();
  writers_ += kDone - 1;
  readers_.Ring(Bell::kAnyTone, INT_MAX);
}

void FairSharedMutex::lock_shared() {
  // Most writes are short, and readers that have to be woken tend to take the writer's core.
  constexpr int kYields = 500;
  const uint64_t seen = writers_.load();
  const auto may_go = [&] { return seen % kDone == 0 || writers_.load() / kDone != seen / kDone; };
  for (int i = 0; i < kYields && !may_go(); ++i) std::this_thread::yield();
  while (!may_go())
    readers_.Sleep(Bell::kAnyTone, std::chrono::steady_clock::time_point::max(), may_go);
  mutex_.lock_shared();
}

}  // namespace runnel::internal

#ifndef RUNNEL_CORE_FAIR_SHARED_MUTEX_H_
#define RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <shared_mutex>
#include <utility>

#include "core/bell.h"

namespace runnel::internal {

// A shared mutex at which a new reader lets one waiting writer go first. With glibc's alone, a
// writer waits for as long as any readers overlap. No thread may hold it twice.
class FairSharedMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    ++writers_;
    mutex_.lock();
    waited_ = true;
  }

  void unlock() {
    const bool waited = std::exchange(waited_, false);
    mutex_.unlock();
    if (!waited) return;
    --writers_;
    ++turns_;
    readers_.Ring(Bell::kAnyTone, INT_MAX);
  }

  void lock_shared() {
    const uint32_t turn = turns_.load();
    const auto may_go = [&] { return writers_.load() == 0 || turns_.load() != turn; };
    while (!may_go())
      readers_.Sleep(Bell::kAnyTone, std::chrono::steady_clock::time_point::max(), may_go);
    mutex_.lock_shared();
  }

  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::shared_mutex mutex_;
  bool waited_ = false;           // Guarded by mutex_: its writer is among the next.
  std::atomic<int> writers_ = 0;  // That have had to wait, and are not done.
  std::atomic<uint32_t> turns_ = 0;
  Bell readers_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

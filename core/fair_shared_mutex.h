#ifndef RUNNEL_CORE_FAIR_SHARED_MUTEX_H_
#define RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

#include <atomic>
#include <cstdint>
#include <shared_mutex>

#include "core/bell.h"

namespace runnel::internal {

// A shared mutex at which a new reader lets one waiting writer go first. With glibc's alone, a
// writer waits for as long as any readers overlap. No thread may hold it twice.
class FairSharedMutex {
 public:
  void lock();
  void unlock();
  void lock_shared();
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::shared_mutex mutex_;
  // The writers that are waiting or writing, and above them those that are done.
  std::atomic<uint64_t> writers_ = 0;
  Bell readers_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

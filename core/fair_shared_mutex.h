#ifndef RUNNEL_CORE_FAIR_SHARED_MUTEX_H_
#define RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace runnel::internal {

// A shared mutex at which new readers queue behind a writer. With glibc's alone, a writer waits for
// as long as any readers overlap. No thread may hold it twice.
class FairSharedMutex {
 public:
  void lock() {
    const std::lock_guard closed(gate_);
    writer_waits_ = true;
    mutex_.lock();
    writer_waits_ = false;
  }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    if (writer_waits_.load(std::memory_order_relaxed)) const std::lock_guard passing(gate_);
    mutex_.lock_shared();
  }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex gate_;
  std::atomic<bool> writer_waits_ = false;
  std::shared_mutex mutex_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FAIR_SHARED_MUTEX_H_

#ifndef RUNNEL_ALLOCATOR_RECLAIMER_H_
#define RUNNEL_ALLOCATOR_RECLAIMER_H_

#include <memory>
#include <mutex>

#include "allocator/block_pool.h"
#include "core/fork_watch.h"
#include "core/observer.h"
#include "core/thread_pool.h"

namespace runnel::internal {

// Gives a BlockPool's idle memory back to the operating system, as a job on the thread pool.
//
// The job is queued only by the BlockPool's one-shot alarm, and re-arms it as its last act, so at
// most one is ever pending. It owns neither pool; both outlive the Reclaimer. The job is all that
// workers do between Runs, so this is also what carries both pools across a fork(). Thread-safe.
class Reclaimer final : private Work {
 public:
  // Without workers in `threads`, kBackground means kInline.
  Reclaimer(BlockPool& blocks, ThreadPool& threads, Reclaim mode, Clock::duration idle_time);

  // Closes the BlockPool.
  ~Reclaimer();

  // A caller has finished a Run. It trims if that is its job, or if every worker has been too busy.
  void AfterRun();

  // Who is told of each trim from now on, for as long as it lives.
  void Observe(std::weak_ptr<Observer> observer);

 private:
  void Help() noexcept override;
  void Arm();
  void TrimSlice();
  void BeforeFork();
  void AfterFork(bool in_child);

  BlockPool& blocks_;
  ThreadPool& threads_;
  const Reclaim mode_;
  const Clock::duration idle_time_;
  std::mutex mutex_;                  // Held through a slice.
  std::mutex observer_mutex_;         // Apart from `mutex_`, so that no Run waits for a slice.
  std::weak_ptr<Observer> observer_;  // Guarded by observer_mutex_.
  ForkWatch fork_watch_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_ALLOCATOR_RECLAIMER_H_

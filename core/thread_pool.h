#ifndef RUNNEL_CORE_THREAD_POOL_H_
#define RUNNEL_CORE_THREAD_POOL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runnel/host_pool.h"

namespace runnel::internal {

using Clock = std::chrono::steady_clock;

// Something that other threads may help with. Its owner can always finish it alone, so a thread
// only ever waits for work that another has already begun, and no mix of callers can deadlock.
class Work {
 public:
  // In the order that the pool serves them.
  enum Kind { kChunks, kTasks, kRequests, kMaintenance };
  static constexpr int kKinds = kMaintenance + 1;

  explicit Work(Kind kind) : kind_(kind) {}

  // Does whatever part is unclaimed, if any, and returns.
  virtual void Help() noexcept = 0;

 protected:
  ~Work() = default;

  // In a forked child, where the board and the helpers that this knew are gone.
  void ForgetHelpers() { place_ = -1; }

 private:
  friend class ThreadPool;
  friend class WorkBoard;

  const Kind kind_;
  // Of its notice on the board, if it has one. It changes only while there are no helpers.
  int place_ = -1;
};

class WorkBoard;

// The threads of a Runtime: `threads - 1` workers, or a host's pool, beside the callers.
// Thread-safe.
class ThreadPool {
 public:
  struct Options {
    int threads = 1;
    std::vector<int> cpus = {};
    std::shared_ptr<HostPool> host = nullptr;
  };

  explicit ThreadPool(const Options& options);

  // All Work has been withdrawn. May run on one of the pool's own threads.
  ~ThreadPool();

  int threads() const { return threads_; }

  // Whether the pool has threads of its own, which OfferAt() needs.
  bool has_workers() const { return has_workers_; }

  // Calls `body(chunk, lane)` for each chunk in [0, chunks), here and on idle threads. No two
  // threads have the same lane, which is below threads(). A nested call runs inline, as lane 0. An
  // exception from `body` is rethrown here.
  void ForEachChunk(int64_t chunks, absl::FunctionRef<void(int64_t, int)> body);

  // Whether this thread is inside a ForEachChunk() body that others are helping with.
  static bool InChunk();

  // Asks for `helpers` more threads to call work.Help(). This thread runs no Work meanwhile, even
  // if a host's pool runs tasks inline, so the caller may hold locks.
  void Offer(Work& work, int helpers);

  // Asks for one worker to call work.Help() at `due` or later. `work` is maintenance.
  void OfferAt(Work& work, Clock::time_point due);

  // Takes back any offer, and returns once no thread is inside work.Help().
  void Withdraw(Work& work);

  // Helps with other threads' chunks until `done()`. Whoever makes it true then calls Wake().
  void HelpUntil(const Work& work, absl::FunctionRef<bool()> done);
  void Wake(const Work& work);

  // Whether there is any thread to Submit() to.
  bool takes_requests() const { return host_ != nullptr || has_workers(); }

  // Has one of the pool's threads call `request`, which throws nothing and may own the pool. A
  // host's pool may destroy it uncalled instead, and so does one that runs it while that thread is
  // in the middle of offering Work.
  void Submit(std::function<void()> request);

  // A forked child has none of its parent's threads. There AfterFork() drops all offers, and the
  // workers start again with the next Resume(), so a child that only calls exec starts none.
  void AfterFork();
  void Resume() {
    if (stopped_.load(std::memory_order_relaxed)) [[unlikely]]
      Start();
  }

 private:
  class Requests;
  class Workers;

  void Start();

  const int threads_;
  const std::vector<int> cpus_;
  std::shared_ptr<WorkBoard> board_;  // Shared with tasks that a host's pool runs late.
  std::shared_ptr<Requests> requests_;
  const std::shared_ptr<HostPool> host_;
  std::unique_ptr<Workers> workers_;
  std::atomic<bool> stopped_ = true;
  bool has_workers_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_THREAD_POOL_H_

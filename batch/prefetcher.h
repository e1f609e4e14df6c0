#ifndef RUNNEL_BATCH_PREFETCHER_H_
#define RUNNEL_BATCH_PREFETCHER_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace runnel::batch {

// Calls `load(0)` to `load(count - 1)` on a thread of its own, a few ahead of their use.
template <class T>
class Prefetcher {
 public:
  Prefetcher(int64_t count, std::function<T(int64_t)> load)
      : thread_([this, count, load = std::move(load)](const std::stop_token& stop) {
          for (int64_t i = 0; i < count; ++i) {
            std::packaged_task<T(int64_t)> task(std::cref(load));
            std::future<T> result = task.get_future();
            task(i);
            std::unique_lock lock(mutex_);
            ready_.push_back(std::move(result));
            changed_.notify_all();
            changed_.wait(lock, stop, [&] { return ready_.size() < kDepth; });
            if (stop.stop_requested()) return;
          }
        }) {}

  // The next result, or what loading it threw. At most `count` times.
  T Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty(); });
    std::future<T> result = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return result.get();
  }

 private:
  static constexpr size_t kDepth = 2;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::future<T>> ready_;
  std::jthread thread_;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_PREFETCHER_H_

#include "core/fork_watch.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

namespace runnel::internal {
namespace {

// None has a destructor to run at exit. The mutex is held from before a fork until after it.
constinit std::mutex mutex;
constinit ForkWatch* watches = nullptr;
constinit std::atomic<bool> forking = false;
constinit std::atomic<int> delays = 0;

}  // namespace

ForkWatch::ForkWatch(std::function<void()> before, std::function<void(bool)> after)
    : before_(std::move(before)), after_(std::move(after)) {
  // The C library drops these handlers if this code is unloaded.
  [[maybe_unused]] static const int registered =
      pthread_atfork(Before, [] { After(false); }, [] { After(true); });
  const std::lock_guard lock(mutex);
  next_ = std::exchange(watches, this);
}

ForkWatch::~ForkWatch() {
  const std::lock_guard lock(mutex);
  ForkWatch** link = &watches;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void ForkWatch::Before() {
  constexpr auto kPoll = std::chrono::microseconds(50);
  mutex.lock();
  forking = true;
  while (delays > 0) std::this_thread::sleep_for(kPoll);
  for (const ForkWatch* watch = watches; watch != nullptr; watch = watch->next_) watch->before_();
}

void ForkWatch::After(bool in_child) {
  for (const ForkWatch* watch = watches; watch != nullptr; watch = watch->next_) {
    watch->after_(in_child);
  }
  if (in_child) delays = 0;  // Another thread may have been about to step back in Begin().
  forking = false;
  mutex.unlock();
}

// A fork that is waiting goes first, so that busy threads cannot hold it up for ever.
void ForkDelay::Begin() {
  for (++delays; forking; ++delays) {
    --delays;
    const std::lock_guard until_forked(mutex);
  }
}

void ForkDelay::End() { --delays; }

}  // namespace runnel::internal

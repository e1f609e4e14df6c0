#include "core/fork_watch.h"

#include <pthread.h>

#include <mutex>
#include <utility>

namespace runnel::internal {
namespace {

// Neither has a destructor to run at exit. The mutex is held from before a fork until after it.
constinit std::mutex mutex;
constinit ForkWatch* watches = nullptr;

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
  mutex.lock();
  for (const ForkWatch* watch = watches; watch != nullptr; watch = watch->next_) watch->before_();
}

void ForkWatch::After(bool in_child) {
  for (const ForkWatch* watch = watches; watch != nullptr; watch = watch->next_) {
    watch->after_(in_child);
  }
  mutex.unlock();
}

}  // namespace runnel::internal

#ifndef RUNNEL_CORE_FORK_WATCH_H_
#define RUNNEL_CORE_FORK_WATCH_H_

#include <functional>

namespace runnel::internal {

// While it lives, its functions are called around each fork(), on the thread that forks.
class ForkWatch {
 public:
  ForkWatch(std::function<void()> before, std::function<void(bool in_child)> after);
  ~ForkWatch();
  ForkWatch(const ForkWatch&) = delete;
  ForkWatch& operator=(const ForkWatch&) = delete;

 private:
  static void Before();
  static void After(bool in_child);

  const std::function<void()> before_;
  const std::function<void(bool)> after_;
  ForkWatch* next_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FORK_WATCH_H_

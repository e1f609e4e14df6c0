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

// While it lives, a fork() on another thread waits, provided that some ForkWatch has been made. It
// is for code with locks that no ForkWatch can reach, such as another library's. A thread holds one
// at a time, and meanwhile waits for nothing outside that code.
class ForkDelay {
 public:
  ForkDelay() { Begin(); }
  ~ForkDelay() { End(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;

  // While it lives, this thread's ForkDelay is lifted.
  class Lifted {
   public:
    Lifted() { End(); }
    ~Lifted() { Begin(); }
    Lifted(const Lifted&) = delete;
    Lifted& operator=(const Lifted&) = delete;
  };

 private:
  static void Begin();
  static void End();
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FORK_WATCH_H_

#ifndef RUNNEL_CORE_OBSERVER_H_
#define RUNNEL_CORE_OBSERVER_H_

#include <cstdint>
#include <string_view>

#include "core/thread_pool.h"

namespace runnel::internal {

// Is told of work that is no step of a Plan, for traces. Thread-safe.
class Observer {
 public:
  // The calling thread spent this time on `activity`, which is a literal.
  virtual void Note(std::string_view activity, Clock::time_point start, Clock::time_point end) = 0;

  // A ForEachChunk() call that asked for help took this long.
  virtual void NoteChunks(int64_t /*count*/, Clock::duration /*time*/) {}

  // Who is told of this thread's ForEachChunk() calls, and of the help that others give to them.
  static Observer*& OfThisThread() {
    static thread_local Observer* observer = nullptr;
    return observer;
  }

 protected:
  ~Observer() = default;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_OBSERVER_H_

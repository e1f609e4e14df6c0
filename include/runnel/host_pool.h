#ifndef RUNNEL_HOST_POOL_H_
#define RUNNEL_HOST_POOL_H_

#include <functional>

#include "runnel/export.h"

namespace runnel {

// The host's own threads, lent to a Runtime in place of workers of its own.
class RUNNEL_API HostPool {
 public:
  virtual ~HostPool() = default;

  // Runs `task` once, on any thread, at any time: inline, late, or after the Runtime is gone. A
  // task is only an offer to help, and no Run waits for one to start. Called from any thread.
  // The exception is Callable::RunAsync(), whose Run starts only when a task does. Its task may be
  // the last to hold the Runtime, so a pool that joins its threads must have another owner.
  virtual void Schedule(std::function<void()> task) = 0;
};

}  // namespace runnel

#endif  // RUNNEL_HOST_POOL_H_

#ifndef RUNNEL_RUNTIME_EXEC_RUN_CONTEXT_H_
#define RUNNEL_RUNTIME_EXEC_RUN_CONTEXT_H_

#include <atomic>

#include "core/status.h"
#include "core/thread_pool.h"

namespace runnel::internal {

class Recorder;

// What one Run passes down to every step, those of loop bodies included.
struct RunContext {
  const std::atomic<bool>* cancel = nullptr;
  Clock::time_point deadline = Clock::time_point::max();
  Recorder* recorder = nullptr;

  // The Run is only for warming up. A stateful step gives zeros instead of running, or else ends
  // the Run, and loops stop early.
  bool rehearsal = false;

  // Whether there is anything to do between steps.
  bool watched() const {
    return cancel != nullptr || deadline != Clock::time_point::max() || recorder != nullptr ||
           rehearsal;
  }

  // Fails if the Run is to stop.
  absl::Status Check() const {
    if (cancel != nullptr && cancel->load(std::memory_order_relaxed)) {
      return absl::CancelledError("the run was cancelled");
    }
    if (deadline != Clock::time_point::max() && Clock::now() >= deadline) {
      return absl::DeadlineExceededError("the run passed its timeout");
    }
    return absl::OkStatus();
  }
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_RUN_CONTEXT_H_

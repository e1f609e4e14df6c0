#ifndef RUNNEL_RUNTIME_EXEC_TASK_RUNNER_H_
#define RUNNEL_RUNTIME_EXEC_TASK_RUNNER_H_

#include <atomic>
#include <mutex>
#include <vector>

#include "core/thread_pool.h"
#include "runtime/exec/frame.h"

namespace runnel::internal {

// Runs a Frame's tasks by dependency counts. The thread that finishes a task goes on with its most
// urgent ready successor, and offers the others to the pool. The caller takes whatever is left, so
// a Run ends even if no worker ever comes.
class TaskRunner final : private Work {
 public:
  TaskRunner(const Plan& plan, Frame& frame);

  absl::Status Run(RunContext& context);

 private:
  void Help() noexcept override;

  // Runs `task`, and then successors and offered tasks until none is ready. -1 is no task.
  void Drain(int task);
  int Finish(int task);
  void Push(int task);
  int Pop();

  const Plan& plan_;
  Frame& frame_;
  ThreadPool& pool_;
  RunContext* context_ = nullptr;
  std::vector<std::atomic<int>> pending_;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> offered_ = 0;
  std::atomic<bool> failed_ = false;
  absl::Status status_;     // Written only by the thread that sets `failed_`.
  std::mutex mutex_;        // Guards the rest.
  std::vector<int> ready_;  // A queue, which each task enters at most once in a Run.
  size_t next_ready_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_TASK_RUNNER_H_

#include "runtime/exec/task_runner.h"

#include "core/cpu.h"

namespace runnel::internal {

TaskRunner::TaskRunner(const Plan& plan, Frame& frame)
    : Work(kTasks),
      plan_(plan),
      frame_(frame),
      pool_(*plan.environment.pool),
      pending_(plan.tasks.size()) {
  ready_.reserve(plan.tasks.size());
}

absl::Status TaskRunner::Run(RunContext& context) {
  context_ = &context;
  failed_ = false;
  unfinished_ = static_cast<int>(plan_.tasks.size());
  ready_.clear();
  next_ready_ = 0;
  for (size_t task = 0; task < plan_.tasks.size(); ++task) {
    pending_[task].store(plan_.tasks[task].predecessors, std::memory_order_relaxed);
    if (task > 0 && plan_.tasks[task].predecessors == 0) ready_.push_back(static_cast<int>(task));
  }
  offered_ = static_cast<int>(ready_.size());
  pool_.Offer(*this, offered_);
  for (Drain(0); unfinished_ > 0; Drain(-1)) {
    pool_.HelpUntil(*this, [&] { return unfinished_ == 0 || offered_ > 0; });
  }
  pool_.Withdraw(*this);
  return std::exchange(status_, absl::OkStatus());
}

void TaskRunner::Help() noexcept {
  const FlushDenormals flush;
  Drain(-1);
}

void TaskRunner::Drain(int task) {
  while (task >= 0 || (task = Pop()) >= 0) {
    if (!failed_.load(std::memory_order_relaxed)) {
      absl::Status status =
          frame_.RunSteps(plan_.tasks[task].begin, plan_.tasks[task].end, *context_);
      if (!status.ok() && !failed_.exchange(true)) status_ = std::move(status);
    }
    task = Finish(task);
  }
}

// Returns the successor to go on with, or -1.
int TaskRunner::Finish(int task) {
  int next = -1;
  int others = 0;
  for (const int successor : plan_.tasks[task].successors) {
    if (pending_[successor].fetch_sub(1, std::memory_order_acq_rel) != 1) continue;
    if (next < 0) {
      next = successor;
    } else {
      Push(successor);
      ++others;
    }
  }
  pool_.Offer(*this, others);
  if (--unfinished_ == 0 || others > 0) pool_.Wake(*this);
  return next;
}

void TaskRunner::Push(int task) {
  const std::lock_guard lock(mutex_);
  ready_.push_back(task);
  ++offered_;
}

int TaskRunner::Pop() {
  if (offered_ == 0) return -1;
  const std::lock_guard lock(mutex_);
  if (offered_ == 0) return -1;
  --offered_;
  return ready_[next_ready_++];
}

}  // namespace runnel::internal

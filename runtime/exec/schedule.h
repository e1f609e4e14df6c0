// Decides which steps run side by side.

#ifndef RUNNEL_RUNTIME_EXEC_SCHEDULE_H_
#define RUNNEL_RUNTIME_EXEC_SCHEDULE_H_

#include <span>
#include <vector>

#include "runtime/exec/plan.h"

namespace runnel::internal {

// One step, as the scheduler sees it.
struct Job {
  std::vector<int> after;  // Earlier jobs.
  double nanoseconds = 0;  // On one core.
  bool splits = false;     // It spreads over all threads by itself.
};

// Deals jobs onto lanes, each of which runs in order, and cuts the lanes into tasks where one must
// wait for another. If that would not clearly beat running them in a row, there is one lane.
class Schedule {
 public:
  Schedule(std::span<const Job> jobs, int threads);

  int lanes() const { return lanes_; }
  int lane(int job) const { return lane_[job]; }

  // Whether `earlier` is `later`, or has always ended before `later` starts.
  bool Ordered(int earlier, int later) const {
    return earlier <= (lanes_ == 1 ? later : seen_[later * lanes_ + lane_[earlier]]);
  }

  // The last job that might start before `job` has ended, or else `job`.
  int Horizon(int job) const;

  // The jobs, task by task. Tasks index into this. There are no tasks if there is one lane.
  const std::vector<int>& order() const { return order_; }
  const std::vector<Task>& tasks() const { return tasks_; }

 private:
  bool Deal(std::span<const Job> jobs, int threads);
  std::vector<std::vector<int>> FindWaits(std::span<const Job> jobs);
  void CutTasks(std::span<const Job> jobs, const std::vector<std::vector<int>>& waits);

  int lanes_ = 1;
  std::vector<int> lane_;
  std::vector<std::vector<int>> members_;  // Of each lane.
  std::vector<int> seen_;  // For each job and lane, the lane's last job that is ordered before it.
  std::vector<int> order_;
  std::vector<Task> tasks_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_SCHEDULE_H_

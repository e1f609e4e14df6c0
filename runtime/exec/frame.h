#ifndef RUNNEL_RUNTIME_EXEC_FRAME_H_
#define RUNNEL_RUNTIME_EXEC_FRAME_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/exec/plan.h"
#include "runtime/exec/run_context.h"

namespace runnel::internal {

class LateStep;
class TaskRunner;

// The state of one Run of a Plan. The arena comes from the block pool and goes back there, so an
// idle Frame holds little, and Plans for different shapes share memory.
class alignas(kCacheLine) Frame {
 public:
  struct Return {
    void operator()(Frame* frame) const;
  };
  using Lease = std::unique_ptr<Frame, Return>;

  // A Frame with an arena. `plan` outlives the lease.
  static absl::StatusOr<Lease> Acquire(const Plan& plan);

  explicit Frame(const Plan& plan);
  ~Frame();

  // Set these before Run(). An input whose shape the Plan knows needs only Value::PointAt().
  Value& input(int i) { return slots_[i]; }

  // Take these after Run(). One that is exclusive() and of the right type is overwritten in place.
  Value& output(int i) { return slots_[plan_.input_count() + i]; }
  std::span<Value> outputs() { return {&output(0), plan_.graph.outputs.size()}; }

  // May be repeated until it fails. An error names its node.
  absl::Status Run(RunContext& context);

  // Runs steps [begin, end) on this thread.
  absl::Status RunSteps(int begin, int end, RunContext& context) noexcept;

 private:
  absl::Status RunWithDetails(int index, const Call& call);
  absl::Status RunWatched(int index, const Call& call);
  absl::Status Blame(const absl::Status& status, int index) const;

  const Plan& plan_;
  std::vector<Value> slots_;
  std::vector<LateStep> late_steps_;
  std::unique_ptr<TaskRunner> task_runner_;
  void* arena_ = nullptr;
  bool failed_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_FRAME_H_

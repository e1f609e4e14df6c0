#include "runtime/exec/frame.h"

#include "runtime/exec/late_step.h"
#include "runtime/exec/recorder.h"
#include "runtime/exec/task_runner.h"

namespace runnel::internal {
namespace {

// Marks an error that names its node already, so that enclosing loops leave it as it is.
constexpr std::string_view kBlamed = "runnel/blamed";

// A read from memory takes as long as this many of the smallest steps.
constexpr int kStepsAhead = 16;

// A loop or a conditional is rehearsed, and the stateful steps inside it are not.
bool MayRehearse(const StepDetails& details) {
  return details.fetch || !details.node->stateful() || (details.node->flags & kNeverFold) != 0;
}

absl::Status StandIn(const StepDetails& details, const Call& call) {
  if (!details.fills) return absl::AbortedError("a rehearsal cannot go on without this step");
  for (int i = 0; const TensorType& type : details.node->types)
    ZeroElements(type.dtype, call.out(i++), type.shape->size());
  return absl::OkStatus();
}

}  // namespace

Frame::Frame(const Plan& plan) : plan_(plan), slots_(plan.slots), late_steps_(plan.late_steps) {
  if (!plan.tasks.empty()) task_runner_ = std::make_unique<TaskRunner>(plan, *this);
}

Frame::~Frame() = default;

absl::StatusOr<Frame::Lease> Frame::Acquire(const Plan& plan) {
  Lease frame(plan.frames.Take().release());
  if (frame == nullptr) frame.reset(new Frame(plan));
  if (plan.arena_bytes > 0) {
    ASSIGN_OR_RETURN(frame->arena_, plan.environment.allocator->Allocate(plan.arena_bytes));
    frame->slots_[plan.arena_slot()].PointAt(frame->arena_);
  }
  return frame;
}

void Frame::Return::operator()(Frame* frame) const {
  const Plan& plan = frame->plan_;
  for (int slot = 0; slot < plan.arena_slot(); ++slot) frame->slots_[slot].Reset();
  if (std::exchange(frame->failed_, false)) {
    for (const int32_t slot : plan.pooled_slots) frame->slots_[slot].Reset();
  }
  if (frame->arena_ != nullptr) {
    plan.environment.allocator->Free(std::exchange(frame->arena_, nullptr), plan.arena_bytes);
  }
  plan.frames.Put(std::unique_ptr<Frame>(frame));
}

absl::Status Frame::Run(RunContext& context) {
  failed_ = true;
  for (int i = 0; i < plan_.output_count(); ++i) {
    Value& value = output(i);
    const TensorType& type = plan_.output_type(i);
    if (!plan_.fills_output(i)) {
      value.Reset();
    } else if (!value.exclusive() || value.dtype() != type.dtype || value.shape() != *type.shape) {
      ASSIGN_OR_RETURN(value,
                       Value::Allocate(type.dtype, *type.shape, plan_.environment.allocator));
    }
  }
  RETURN_IF_ERROR(task_runner_ != nullptr
                      ? task_runner_->Run(context)
                      : RunSteps(0, static_cast<int>(plan_.steps.size()), context));
  for (const int32_t slot : plan_.leftover_slots) slots_[slot].Reset();
  failed_ = false;
  return absl::OkStatus();
}

absl::Status Frame::RunSteps(int begin, int end, RunContext& context) noexcept {
  Call call(plan_.environment.pool, plan_.environment.allocator, &context, slots_.data());
  const bool watched = context.watched();
  const Step* const steps = plan_.steps.data();
  int index = begin;
  try {
    for (; index < end; ++index) {
      if (index + kStepsAhead < end) steps[index + kStepsAhead].kernel.Prefetch();
      const Step& step = steps[index];
      call.Bind(step.inputs, step.outputs);
      const absl::Status status = watched      ? RunWatched(index, call)
                                  : step.plain ? step.kernel(call)
                                               : RunWithDetails(index, call);
      if (!status.ok()) [[unlikely]]
        return Blame(status, index);
    }
  } catch (const std::exception&) {
    return Blame(CurrentException(), index);
  }
  return absl::OkStatus();
}

absl::Status Frame::RunWithDetails(int index, const Call& call) {
  const Step& step = plan_.steps[index];
  const StepDetails& details = plan_.details[index];
  const Operand& guard = details.guard;
  if (guard.slot < 0 || slots_[guard.slot].data<bool>()[guard.offset]) {
    for (const auto& [slot, type] : details.allocate) {
      ASSIGN_OR_RETURN(slots_[slot], Value::Allocate(type.dtype, *type.shape, call.allocator()));
    }
    if (call.context().rehearsal && !MayRehearse(details)) {
      RETURN_IF_ERROR(StandIn(details, call));
    } else if (details.late < 0) {
      RETURN_IF_ERROR(step.kernel(call));
    } else {
      RETURN_IF_ERROR(late_steps_[details.late].Run(*details.node, step, call, slots_.data(),
                                                    plan_.environment));
    }
  }
  for (const int32_t slot : details.release) slots_[slot].Reset();
  return absl::OkStatus();
}

absl::Status Frame::RunWatched(int index, const Call& call) {
  const RunContext& context = call.context();
  RETURN_IF_ERROR(context.Check());
  if (context.recorder == nullptr) return RunWithDetails(index, call);
  const Recorder::StepTimer timer(*context.recorder, plan_, index);
  return RunWithDetails(index, call);
}

absl::Status Frame::Blame(const absl::Status& status, int index) const {
  if (status.GetPayload(kBlamed)) return status;
  const Node& node = *plan_.details[index].node;
  absl::Status blamed = AtNode(status, node);
  blamed.SetPayload(kBlamed, {});
  return blamed;
}

}  // namespace runnel::internal

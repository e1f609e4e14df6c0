#include "runtime/exec/recorder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace runnel::internal {
namespace {

constexpr size_t kMaxEvents = 1'000'000;
constexpr size_t kMaxShapesShown = 4;

thread_local Recorder::StepTimer* innermost_timer = nullptr;

std::string ShapesOf(const Node& node) {
  std::string text;
  const auto append = [&](const TensorType& type) {
    absl::StrAppend(&text, text.empty() ? "" : " ", type.shape ? type.shape->ToString() : "?");
  };
  for (size_t i = 0; i < std::min(node.inputs.size(), kMaxShapesShown); ++i)
    append(node.inputs[i].type());
  text += node.inputs.size() > kMaxShapesShown ? " ... ->" : " ->";
  for (size_t i = 0; i < std::min(node.types.size(), kMaxShapesShown); ++i) append(node.types[i]);
  return text;
}

std::string ThreadName() {
  char name[16] = {};
  pthread_getname_np(pthread_self(), name, sizeof(name));
  return name;
}

}  // namespace

Recorder::StepTimer::StepTimer(Recorder& recorder, const Plan& plan, int step)
    : recorder_(recorder),
      step_(recorder.Enter(plan, step)),
      outer_(std::exchange(innermost_timer, this)),
      outer_observer_(std::exchange(OfThisThread(), &recorder)),
      start_(Clock::now()) {}

Recorder::StepTimer::~StepTimer() {
  const Clock::time_point end = Clock::now();
  innermost_timer = outer_;
  OfThisThread() = outer_observer_;
  if (outer_ != nullptr) outer_->nested_ += end - start_;
  const std::lock_guard lock(recorder_.mutex_);
  recorder_.data_.steps[step_].seconds +=
      std::chrono::duration<double>(end - start_ - nested_).count();
  recorder_.AddEvent({.step = step_}, start_, end);
}

int Recorder::Enter(const Plan& plan, int step) {
  const std::lock_guard lock(mutex_);
  const StepDetails& details = plan.details[step];
  const auto [entry, first] = step_numbers_.try_emplace({plan.id, step}, data_.steps.size());
  if (first) {
    const Node& node = *details.node;
    data_.steps.push_back({node.name, details.fetch ? "(output)" : node.label, ShapesOf(node)});
    data_.steps.back().precision = details.narrowed != DType::kInvalid || node.types.empty()
                                       ? details.narrowed
                                       : node.types[0].dtype;
  }
  StepProfile& profile = data_.steps[entry->second];
  ++profile.calls;
  profile.flops += details.flops;
  return entry->second;
}

void Recorder::NoteNarrowed(DType dtype) {
  const std::lock_guard lock(mutex_);
  data_.steps[innermost_timer->step_].precision = dtype;
}

void Recorder::Note(std::string_view activity, Clock::time_point start, Clock::time_point end) {
  const std::lock_guard lock(mutex_);
  AddEvent({.activity = activity}, start, end);
}

void Recorder::AddEvent(Event event, Clock::time_point start, Clock::time_point end) noexcept {
  if (data_.events.size() >= kMaxEvents) return;
  static thread_local const int64_t thread = syscall(SYS_gettid);
  try {
    if (!thread_numbers_.contains(thread)) {
      data_.threads.push_back(ThreadName());
      thread_numbers_[thread] = static_cast<int>(data_.threads.size()) - 1;
    }
    event.thread = thread_numbers_[thread];
    event.start = start - origin_;
    event.length = end - start;
    data_.events.push_back(event);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the trace lacks one event.
  }
}

Recorder::Data Recorder::data() const {
  const std::lock_guard lock(mutex_);
  return data_;
}

}  // namespace runnel::internal

#ifndef RUNNEL_RUNTIME_EXEC_RECORDER_H_
#define RUNNEL_RUNTIME_EXEC_RECORDER_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/observer.h"
#include "runnel/profile.h"
#include "runtime/exec/plan.h"

namespace runnel::internal {

// Collects when each step ran, and on which thread. Thread-safe.
class Recorder final : public Observer, public std::enable_shared_from_this<Recorder> {
 public:
  struct Event {
    int step = -1;  // Into Data::steps, or -1 for an activity.
    std::string_view activity;
    int thread = 0;  // Into Data::threads.
    Clock::duration start;
    Clock::duration length;
  };

  struct Data {
    std::vector<StepProfile> steps;
    std::vector<std::string> threads;
    std::vector<Event> events;
  };

  // Times one step for as long as it lives.
  class StepTimer {
   public:
    StepTimer(Recorder& recorder, const Plan& plan, int step);
    ~StepTimer();

   private:
    friend class Recorder;

    Recorder& recorder_;
    const int step_;
    StepTimer* const outer_;
    Observer* const outer_observer_;
    Clock::duration nested_ = {};
    const Clock::time_point start_;
  };

  void Note(std::string_view activity, Clock::time_point start, Clock::time_point end) override;

  // For the step that this thread is timing, if only the Run could prepare it.
  void NoteNarrowed(DType dtype);

  Data data() const;

 private:
  int Enter(const Plan& plan, int step);
  void AddEvent(Event event, Clock::time_point start, Clock::time_point end) noexcept;

  const Clock::time_point origin_ = Clock::now();
  mutable std::mutex mutex_;  // Guards the rest.
  Data data_;
  std::map<std::pair<uint64_t, int>, int> step_numbers_;
  std::map<int64_t, int> thread_numbers_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_RECORDER_H_

#include "core/work_board.h"

#include <algorithm>
#include <thread>

#include "core/cpu.h"

namespace runnel::internal {
namespace {

// Waking a sleeping thread takes 50 to 100 µs. Spinning ten times as long bridges the serial steps
// of a Run and the gap between back-to-back Runs, and an idle pool still costs nothing.
constexpr auto kSpinTime = std::chrono::milliseconds(1);

// Whether `ready()` came true within kSpinTime.
bool Spin(absl::FunctionRef<bool()> ready) {
  constexpr int kPollsPerClockRead = 64;
  Clock::time_point give_up;
  for (int polls = 1; !ready(); ++polls) {
    CpuRelax();
    if (polls % kPollsPerClockRead != 0) continue;
    const Clock::time_point now = Clock::now();
    if (polls == kPollsPerClockRead) give_up = now + kSpinTime;
    if (now >= give_up) return false;
    std::this_thread::yield();  // With more threads than cores, the awaited one may need this core.
  }
  return true;
}

}  // namespace

// The mutex is held for tens of nanoseconds, far less than sleeping on it would cost.
std::unique_lock<std::mutex> WorkBoard::Lock() {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    CpuRelax();
  }
  return std::unique_lock(mutex_);
}

void WorkBoard::Post(Work& work, int helpers, Clock::time_point due) {
  {
    const auto lock = Lock();
    if (work.wanted_ == 0) {
      Work** link = &lists_[work.kind_];
      while (*link != nullptr) link = &(*link)->next_;
      *link = &work;
      work.next_ = nullptr;
      posted_.fetch_or(1U << work.kind_, std::memory_order_relaxed);
    }
    work.wanted_ += helpers;
    work.due_ = due;
  }
  if (sleepers_.load() > 0) changed_.notify_all();
}

void WorkBoard::Unlink(Work& work) {
  Work** link = &lists_[work.kind_];
  while (*link != &work) link = &(*link)->next_;
  *link = work.next_;
  work.wanted_ = 0;
  if (lists_[work.kind_] == nullptr) {
    posted_.fetch_and(~(1U << work.kind_), std::memory_order_relaxed);
  }
}

void WorkBoard::Withdraw(Work& work) {
  const auto alone = [&] { return work.helpers_.load() == 0; };
  for (;;) {
    {
      const auto lock = Lock();
      if (work.wanted_ > 0) Unlink(work);
      if (alone()) return;
    }
    if (!Spin(alone)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      changed_.wait(lock, alone);
      --sleepers_;
    }
    if (work.kind_ == Work::kChunks) return;  // Helpers of other kinds may have posted it again.
  }
}

Work* WorkBoard::Ready(Work::Kind lowest) const {
  for (int kind = 0; kind <= lowest; ++kind) {
    for (Work* work = lists_[kind]; work != nullptr; work = work->next_) {
      if (kind != Work::kMaintenance || work->due_ <= Clock::now()) return work;
    }
  }
  return nullptr;
}

bool WorkBoard::HelpOnce(Work::Kind lowest) {
  Work* work = nullptr;
  {
    const auto lock = Lock();
    work = Ready(lowest);
    if (work == nullptr) return false;
    ++work->helpers_;
    if (--work->wanted_ == 0) Unlink(*work);
  }
  work->Help();
  if (--work->helpers_ == 0) Wake();  // Its owner may destroy `work` from here on.
  return true;
}

void WorkBoard::HelpUntil(Work::Kind lowest, absl::FunctionRef<bool()> done) {
  // Maintenance sits on the board until it is due, so it is looked at only after a fruitless spin.
  const Work::Kind urgent = std::min(lowest, Work::kTasks);
  const uint32_t mask = (2U << urgent) - 1;
  const auto stirred = [&] { return (posted_.load(std::memory_order_relaxed) & mask) || done(); };
  for (;;) {
    const bool spun_out = !Spin(stirred);
    if (done()) return;
    if (!HelpOnce(spun_out ? lowest : urgent) && spun_out) Sleep(lowest, done);
  }
}

void WorkBoard::Sleep(Work::Kind lowest, absl::FunctionRef<bool()> done) {
  std::unique_lock lock(mutex_);
  ++sleepers_;
  if (!done() && Ready(lowest) == nullptr) {
    Clock::time_point alarm = Clock::time_point::max();
    if (lowest == Work::kMaintenance) {
      for (Work* work = lists_[lowest]; work != nullptr; work = work->next_) {
        alarm = std::min(alarm, work->due_);
      }
    }
    if (alarm == Clock::time_point::max()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, alarm);
    }
  }
  --sleepers_;
}

void WorkBoard::Wake() {
  if (sleepers_.load() == 0) return;
  // A sleeper holds the mutex from its last look at `done()` until it waits.
  Lock().unlock();
  changed_.notify_all();
}

}  // namespace runnel::internal

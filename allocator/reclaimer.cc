#include "allocator/reclaimer.h"

namespace runnel::internal {
namespace {

// The longest that a worker stays away from graph work, give or take one block.
constexpr auto kSlice = std::chrono::milliseconds(1);

// How late the job may be before callers step in.
constexpr auto kGrace = std::chrono::milliseconds(250);

}  // namespace

Reclaimer::Reclaimer(BlockPool& blocks, ThreadPool& threads, Reclaim mode,
                     Clock::duration idle_time)
    : Work(kMaintenance),
      blocks_(blocks),
      threads_(threads),
      mode_(mode == Reclaim::kBackground && !threads.has_workers() ? Reclaim::kInline : mode),
      idle_time_(idle_time),
      fork_watch_([this] { BeforeFork(); }, [this](bool in_child) { AfterFork(in_child); }) {
  if (mode_ == Reclaim::kBackground) Arm();
}

Reclaimer::~Reclaimer() {
  blocks_.Close();
  threads_.Withdraw(*this);
}

void Reclaimer::Arm() {
  blocks_.ArmAlarm([this] { threads_.OfferAt(*this, blocks_.oldest() + idle_time_); });
}

void Reclaimer::Help() noexcept {
  TrimSlice();
  Arm();
}

void Reclaimer::AfterRun() {
  const Clock::time_point oldest = blocks_.oldest();
  if (mode_ == Reclaim::kOff || oldest == Clock::time_point::max()) return;
  const Clock::duration patience = mode_ == Reclaim::kBackground ? idle_time_ + kGrace : idle_time_;
  if (Clock::now() - oldest >= patience) TrimSlice();
}

void Reclaimer::TrimSlice() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;  // Another thread is at it.
  const Clock::time_point start = Clock::now();
  if (blocks_.Trim(start - idle_time_, kSlice) == 0) return;
  const std::lock_guard observing(observer_mutex_);
  if (const auto observer = observer_.lock()) observer->Note("reclaim", start, Clock::now());
}

void Reclaimer::BeforeFork() {
  mutex_.lock();
  observer_mutex_.lock();
  blocks_.caches().mutex().lock();
  blocks_.mutex().lock();
}

void Reclaimer::AfterFork(bool in_child) {
  blocks_.mutex().unlock();
  blocks_.caches().mutex().unlock();
  observer_mutex_.unlock();
  mutex_.unlock();
  if (!in_child) return;
  threads_.AfterFork();
  ForgetHelpers();
  if (mode_ == Reclaim::kBackground) Arm();
}

void Reclaimer::Observe(std::weak_ptr<Observer> observer) {
  const std::lock_guard lock(observer_mutex_);
  observer_ = std::move(observer);
}

}  // namespace runnel::internal

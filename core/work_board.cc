#include "core/work_board.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <thread>

#include "core/cpu.h"

namespace runnel::internal {
namespace {

// Waking a sleeping thread takes 50 to 100 µs. Spinning ten times as long bridges the serial steps
// of a Run and the gap between back-to-back Runs, and an idle pool still costs nothing.
constexpr auto kSpinTime = std::chrono::milliseconds(1);

constexpr Clock::time_point kNever = Clock::time_point::max();

// The two halves of Notice::counts.
constexpr uint64_t kHelper = uint64_t{1} << 32;
constexpr uint64_t kWanted = kHelper - 1;

// What a sleeper would take on. An owner also has a tone for its own Work.
constexpr Bell::Tones kTakesChunks = 1;
constexpr Bell::Tones kMaintains = 2;

// It does not look into `work`, which may be gone.
Bell::Tones ToneOf(const Work* work) {
  constexpr int kTonesLeft = 29;  // A prime, since stacks and blocks are aligned alike.
  return Bell::Tones{4} << reinterpret_cast<uintptr_t>(work) % kTonesLeft;
}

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

// Turns one helper that is wanted into one that has come, unless none is wanted. Returns the counts
// as they were.
uint64_t Join(std::atomic<uint64_t>& counts) {
  uint64_t seen = counts.load();
  while ((seen & kWanted) != 0 && !counts.compare_exchange_weak(seen, seen - 1 + kHelper)) continue;
  return seen;
}

}  // namespace

bool WorkBoard::Pin(Work& work) {
  for (int i = 0, own = PlaceOfThisThread(); i < kPlaces && work.place_ < 0; ++i) {
    const int place = (own + i) % kPlaces;
    if (Work* none = nullptr; notices_[work.kind_][place].work.compare_exchange_strong(none, &work))
      work.place_ = place;
  }
  return work.place_ >= 0;
}

void WorkBoard::Post(Work& work, int helpers, Clock::time_point due) {
  if (work.place_ < 0 && !Pin(work)) return;
  const Work::Kind kind = work.kind_;
  Notice& notice = notices_[kind][work.place_];
  notice.due.store(due, std::memory_order_relaxed);
  notice.counts += helpers;
  flags_[kind] |= uint64_t{1} << work.place_;
  if (kind == Work::kMaintenance) {
    workers_.Ring(kMaintains, 1);
    return;
  }
  if (workers_.sleepers() == 0 && owners_.sleepers() == 0) return;
  // A request has no owner to fall back on, should the idle workers take something else.
  if (kind != Work::kRequests) helpers -= std::max(0, free_workers_.load() - workers_.sleepers());
  helpers -= workers_.Ring(Bell::kAnyTone, helpers);
  if (kind == Work::kChunks) owners_.Ring(kTakesChunks, helpers);
}

void WorkBoard::Unflag(Work::Kind kind, int place) {
  flags_[kind] &= ~(uint64_t{1} << place);
  if ((notices_[kind][place].counts.load() & kWanted) == 0) return;
  // It was posted again meanwhile, and a worker may have missed that and gone to sleep.
  flags_[kind] |= uint64_t{1} << place;
  workers_.Ring(kind == Work::kMaintenance ? kMaintains : Bell::kAnyTone, 1);
}

void WorkBoard::Withdraw(Work& work) {
  if (work.place_ < 0) return;
  Notice& notice = notices_[work.kind_][work.place_];
  const auto alone = [&] { return notice.counts.load() < kHelper; };
  // A helper may post it again before it leaves.
  while (notice.counts.load() != 0) {
    if ((notice.counts.fetch_and(~kWanted) & kWanted) != 0) Unflag(work.kind_, work.place_);
    if (Spin(alone)) continue;
    while (!alone()) owners_.Sleep(ToneOf(&work), kNever, alone);
  }
  work.place_ = -1;
  notice.work.store(nullptr, std::memory_order_release);
}

bool WorkBoard::Wanted(Work::Kind lowest) const {
  return std::any_of(flags_.begin(), flags_.begin() + lowest + 1,
                     [](const auto& flags) { return flags.load() != 0; });
}

bool WorkBoard::HelpOnce(Work::Kind lowest, bool as_worker) {
  const int own = PlaceOfThisThread();  // So that helpers spread over the notices.
  for (int k = 0; k <= lowest; ++k) {
    const auto kind = static_cast<Work::Kind>(k);
    for (uint64_t flags = std::rotr(flags_[kind].load(), own); flags != 0; flags &= flags - 1) {
      const int place = (own + std::countr_zero(flags)) % kPlaces;
      Notice& notice = notices_[kind][place];
      if (kind == Work::kMaintenance && notice.due.load() > Clock::now()) continue;
      const uint64_t wanted = Join(notice.counts) & kWanted;
      if (wanted <= 1) Unflag(kind, place);
      if (wanted == 0) continue;
      Work* const work = notice.work.load();
      if (as_worker) --free_workers_;
      work->Help();
      if (as_worker) ++free_workers_;
      const uint64_t left = notice.counts -= kHelper;  // Its owner may destroy `work` from here on.
      if (left < kHelper) owners_.Ring(ToneOf(work), INT_MAX);
      return true;
    }
  }
  return false;
}

Clock::time_point WorkBoard::NextMaintenance() const {
  Clock::time_point next = kNever;
  for (uint64_t flags = flags_[Work::kMaintenance].load(); flags != 0; flags &= flags - 1)
    next = std::min(next, notices_[Work::kMaintenance][std::countr_zero(flags)].due.load());
  return next;
}

void WorkBoard::Serve(bool maintains) {
  const auto stirred = [this] { return Wanted(Work::kRequests) || closed_.load(); };
  for (++free_workers_; !closed_.load();) {
    if (Spin(stirred)) {
      HelpOnce(Work::kRequests, /*as_worker=*/true);
    } else if (!maintains) {
      workers_.Sleep(kTakesChunks, kNever, stirred);
    } else if (!HelpOnce(Work::kMaintenance, /*as_worker=*/true)) {
      // Maintenance is on the board long before it is due, so it waits for a fruitless spin.
      const Clock::time_point alarm = NextMaintenance();
      workers_.Sleep(kTakesChunks | kMaintains, alarm,
                     [&] { return stirred() || NextMaintenance() != alarm; });
    }
  }
}

void WorkBoard::Close() {
  closed_ = true;
  workers_.Ring(Bell::kAnyTone, INT_MAX);
}

void WorkBoard::HelpUntil(const Work& work, absl::FunctionRef<bool()> done) {
  const auto stirred = [&] { return Wanted(Work::kChunks) || done(); };
  while (!done()) {
    if (!Spin(stirred)) {
      owners_.Sleep(kTakesChunks | ToneOf(&work), kNever, stirred);
    } else if (!done()) {
      HelpOnce(Work::kChunks);
    }
  }
}

void WorkBoard::Wake(const Work& work) { owners_.Ring(ToneOf(&work), INT_MAX); }

}  // namespace runnel::internal

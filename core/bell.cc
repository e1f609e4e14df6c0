#include "core/bell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace runnel::internal {

void Bell::Sleep(Tones tones, std::chrono::steady_clock::time_point alarm,
                 absl::FunctionRef<bool()> ready) {
  // The steady clock is CLOCK_MONOTONIC, as a futex's is.
  const auto seconds = std::chrono::floor<std::chrono::seconds>(alarm.time_since_epoch());
  const timespec until = {seconds.count(), (alarm.time_since_epoch() - seconds).count()};
  const bool timed = alarm != std::chrono::steady_clock::time_point::max();
  ++sleepers_;
  const uint32_t rings = rings_.load();
  const bool woken = !ready() && syscall(SYS_futex, &rings_, FUTEX_WAIT_BITSET_PRIVATE, rings,
                                         timed ? &until : nullptr, nullptr, tones) == 0;
  if (!woken) --sleepers_;
}

int Bell::Ring(Tones tones, int count) {
  if (count <= 0 || sleepers_.load() == 0) return 0;
  ++rings_;
  const auto woken = static_cast<int>(std::max(
      0L, syscall(SYS_futex, &rings_, FUTEX_WAKE_BITSET_PRIVATE, count, nullptr, nullptr, tones)));
  // They take 50 µs to get up, and meanwhile others should not be woken in their stead.
  sleepers_ -= woken;
  return woken;
}

}  // namespace runnel::internal

#include "runnel/runtime.h"

#include <algorithm>

#include "core/cpu.h"
#include "runtime/boundary.h"
#include "runtime/runtime_state.h"

namespace runnel {
namespace internal {
namespace {

constexpr int kMaxThreads = 1024;

// As good as never, and far from overflowing a time point.
constexpr std::chrono::milliseconds kMaxIdleTime = std::chrono::years(1);

absl::Status Check(const RuntimeOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return Invalid("threads is ", options.threads, ", outside [0, ", kMaxThreads, "]");
  }
  for (const int cpu : options.cpus) {
    if (cpu < 0 || cpu >= kMaxCpus) return Invalid("there is no CPU ", cpu);
  }
  return options.idle_time.count() < 0 ? Invalid("idle_time is negative") : absl::OkStatus();
}

Reclaimer::Mode ModeOf(Reclaim reclaim) {
  if (reclaim == Reclaim::kOff) return Reclaimer::Mode::kOff;
  return reclaim == Reclaim::kInline ? Reclaimer::Mode::kInline : Reclaimer::Mode::kBackground;
}

}  // namespace

RuntimeState::RuntimeState(const RuntimeOptions& options)
    : blocks(std::make_shared<BlockPool>(options.memory_limit)),
      pool({options.threads > 0 ? options.threads : UsableCpus(), options.cpus, options.pool}),
      reclaimer(*blocks, pool, ModeOf(options.reclaim), std::min(options.idle_time, kMaxIdleTime)) {
}

}  // namespace internal

Runtime::Runtime(const RuntimeOptions& options) {
  internal::Unwrap(internal::Check(options));
  state_ = internal::AtBoundary([&] { return std::make_shared<internal::RuntimeState>(options); });
}

int Runtime::threads() const { return state_->pool.threads(); }

MemoryStats Runtime::memory() const {
  const auto [in_use, cached, peak, returned] = state_->blocks->stats();
  return {in_use, cached, peak, returned};
}

void Runtime::Trim() const { state_->blocks->Trim(); }

}  // namespace runnel

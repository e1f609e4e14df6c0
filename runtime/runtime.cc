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

}  // namespace

RuntimeState::RuntimeState(const RuntimeOptions& options)
    : blocks(std::make_shared<BlockPool>(options.memory_limit)),
      pool({options.threads > 0 ? options.threads : UsableCpus(), options.cpus, options.pool}),
      reclaimer(*blocks, pool, options.reclaim, std::min(options.idle_time, kMaxIdleTime)) {}

}  // namespace internal

Runtime::Runtime(const RuntimeOptions& options) {
  internal::Unwrap(internal::Check(options));
  state_ = internal::AtBoundary([&] { return std::make_shared<internal::RuntimeState>(options); });
}

int Runtime::threads() const { return state_->pool.threads(); }

MemoryStats Runtime::memory() const { return state_->blocks->stats(); }

void Runtime::Trim() const { state_->blocks->Trim(); }

}  // namespace runnel

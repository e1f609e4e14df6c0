#ifndef RUNNEL_RUNTIME_H_
#define RUNNEL_RUNTIME_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "runnel/export.h"
#include "runnel/host_pool.h"

namespace runnel {
namespace internal {
class RuntimeState;
}  // namespace internal

// Who gives idle memory back to the operating system.
enum class Reclaim {
  kBackground,  // A worker, between Runs. With no workers of Runnel's own, the same as kInline.
  kInline,      // A caller, at the end of its Run.
  kOff,         // Only Trim() and the memory limit.
};

struct RuntimeOptions {
  // How many threads work on a Run, the caller included, so 1 starts none. 0 means the number of
  // CPUs that this process may use, by its affinity mask and its cgroup quota.
  int threads = 0;

  // The CPUs that workers are pinned to. Empty leaves their affinity alone.
  std::vector<int> cpus = {};

  // If set, Runnel starts no thread, and asks this pool for up to `threads - 1` helpers at a time.
  std::shared_ptr<HostPool> pool = nullptr;

  // The most bytes that tensors, tables, arenas and packed weights may take. At the limit, idle
  // memory and the plans that no Run is using are dropped, and then the Run that needs more fails
  // with kResourceExhausted. 0 means no limit.
  size_t memory_limit = 0;

  Reclaim reclaim = Reclaim::kBackground;

  // How long memory stays unused before it is reclaimed.
  std::chrono::milliseconds idle_time = std::chrono::seconds(1);
};

// In bytes.
struct MemoryStats {
  size_t in_use = 0;    // Held by tensors, tables, arenas and packed weights.
  size_t cached = 0;    // Free, and kept for reuse.
  size_t peak = 0;      // The most that in_use + cached has been.
  size_t returned = 0;  // Given back to the operating system, in total.
};

// One thread pool and one allocator, which any number of Sessions may share. Copies refer to the
// same Runtime, which lives until the last copy and the last Session on it are gone. Thread-safe.
class RUNNEL_API Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options = {});

  int threads() const;
  MemoryStats memory() const;

  // Gives back at once all memory that is kept only for reuse.
  void Trim() const;

 private:
  friend class Session;

  std::shared_ptr<internal::RuntimeState> state_;
};

}  // namespace runnel

#endif  // RUNNEL_RUNTIME_H_

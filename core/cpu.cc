#include "core/cpu.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "core/shape.h"

namespace runnel::internal {
namespace {

// The CPUs' worth of time that one cgroup's folder allows, in version 2's layout or version 1's.
int64_t QuotaOf(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? CeilDiv(quota, period) : std::numeric_limits<int>::max();
}

// The tightest quota from this process's cgroup up to the root.
int64_t CgroupQuota() {
  int64_t tightest = std::numeric_limits<int>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "number:controllers:/path"
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    std::filesystem::path group = "/sys/fs/cgroup/" + line.substr(first + 1, second - first - 1);
    tightest = std::min(tightest, QuotaOf(group));
    for (const auto& name : std::filesystem::path(line.substr(second + 1)).relative_path()) {
      tightest = std::min(tightest, QuotaOf(group /= name));
    }
  }
  return tightest;
}

}  // namespace

std::string_view IsaName(Isa isa) { return IsaNames()[static_cast<size_t>(isa)]; }

std::optional<Isa> IsaCap() {
  static const std::optional<Isa> cap = []() -> std::optional<Isa> {
    const char* name = std::getenv("RUNNEL_MAX_ISA");
    for (size_t level = 0; name != nullptr && level + 1 < IsaNames().size(); ++level) {
      if (IsaNames()[level] == name) return static_cast<Isa>(level);
    }
    return std::nullopt;
  }();
  return cap;
}

Isa BestIsa() {
  static const Isa best = std::min(ProcessorIsa(), IsaCap().value_or(ProcessorIsa()));
  return best;
}

int UsableCpus() {
  std::vector<cpu_set_t> allowed(kMaxCpus / CPU_SETSIZE);
  const size_t bytes = allowed.size() * sizeof(cpu_set_t);
  const int count =
      sched_getaffinity(0, bytes, allowed.data()) == 0 ? CPU_COUNT_S(bytes, allowed.data()) : 1;
  return static_cast<int>(std::min<int64_t>(count, CgroupQuota()));
}

int64_t CacheBytes() {
  // A virtual machine may report none, or one that is shared.
  static const int64_t bytes = std::clamp<int64_t>(ProcessorCacheBytes(), 256 << 10, 2 << 20);
  return bytes;
}

}  // namespace runnel::internal

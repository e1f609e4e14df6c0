#include "core/cpu.h"

#include <cpuid.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xmmintrin.h>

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

bool HasAll(uint32_t word, uint32_t bits) { return (word & bits) == bits; }

CpuFeatures ReadFeatures() {
  CpuFeatures features;
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &features.basic, &unused);
  __get_cpuid_count(7, 0, &unused, &features.structured, &features.structured_c,
                    &features.structured_d);
  __get_cpuid_count(7, 1, &features.structured_1, &unused, &unused, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &features.extended, &unused);
  if (HasAll(features.basic, bit_OSXSAVE)) {
    asm volatile("xgetbv" : "=a"(features.saved_registers), "=d"(unused) : "c"(0));
  }
  return features;
}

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

// The kernels are compiled for x86-64-v3 and v4, so the compiler may use any part of those levels.
Isa IsaOf(const CpuFeatures& features) {
  constexpr uint32_t kYmmState = 0x06;
  constexpr uint32_t kZmmState = 0xE0;
  constexpr uint32_t kTileState = 0x60000;
  constexpr uint32_t kAmx = 1U << 22 | 1U << 24 | 1U << 25;  // bfloat16, the tiles, and int8.
  constexpr uint32_t kLzcnt = 1U << 5;
  const bool v3 =
      HasAll(features.basic, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE) &&
      HasAll(features.structured, bit_AVX2 | bit_BMI | bit_BMI2) &&
      HasAll(features.extended, kLzcnt) && HasAll(features.saved_registers, kYmmState);
  if (!v3) return Isa::kSse42;
  const bool v4 = HasAll(features.structured,
                         bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) &&
                  HasAll(features.saved_registers, kZmmState);
  if (!v4) return Isa::kAvx2;
  if (!HasAll(features.structured_c, bit_AVX512VNNI)) return Isa::kAvx512;
  if (!HasAll(features.structured_1, bit_AVX512BF16)) return Isa::kAvx512Vnni;
  const bool amx =
      HasAll(features.structured_d, kAmx) && HasAll(features.saved_registers, kTileState);
  return amx ? Isa::kAmx : Isa::kAvx512Bf16;
}

std::optional<Isa> IsaCap() {
  static const std::optional<Isa> cap = []() -> std::optional<Isa> {
    const char* name = std::getenv("RUNNEL_MAX_ISA");
    for (const Isa isa :
         {Isa::kSse42, Isa::kAvx2, Isa::kAvx512, Isa::kAvx512Vnni, Isa::kAvx512Bf16}) {
      if (name != nullptr && IsaName(isa) == name) return isa;
    }
    return std::nullopt;
  }();
  return cap;
}

Isa BestIsa() {
  static const Isa best = std::min(IsaOf(ReadFeatures()), IsaCap().value_or(Isa::kAmx));
  return best;
}

std::string_view IsaName(Isa isa) {
  constexpr std::string_view kNames[] = {"sse4.2",      "avx2",        "avx512",
                                         "avx512_vnni", "avx512_bf16", "amx"};
  return kNames[static_cast<int>(isa)];
}

bool RequestAmx() {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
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
  static const int64_t bytes =
      std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  return bytes;
}

void CpuRelax() { _mm_pause(); }

FlushDenormals::FlushDenormals() : previous_(_mm_getcsr()) {
  constexpr uint32_t kDenormalsAreZero = 0x40;
  _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
}

FlushDenormals::~FlushDenormals() { _mm_setcsr(previous_); }

}  // namespace runnel::internal

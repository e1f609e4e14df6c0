// What the processor offers. The parts that depend on its kind are in cpu_x86.cc and cpu_arm.cc.

#ifndef RUNNEL_CORE_CPU_H_
#define RUNNEL_CORE_CPU_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace runnel::internal {

// An instruction set, of those in cpu_x86.h or cpu_arm.h. They count from zero, and each includes
// the ones before it.
enum class Isa;

std::span<const std::string_view> IsaNames();
std::string_view IsaName(Isa isa);

// The best that this processor runs.
Isa ProcessorIsa();

// The cap in the environment variable RUNNEL_MAX_ISA, which holds an IsaName(), if that is below
// the best there is. Read once.
std::optional<Isa> IsaCap();

// ProcessorIsa(), up to IsaCap().
Isa BestIsa();

// The part of `isa` that float32 arithmetic uses.
Isa FloatIsa(Isa isa);

// Asks Linux for the registers that the narrow products of `isa` use. Returns `isa`, or if Linux
// refuses, the best that does without them.
Isa EnableIsa(Isa isa);

// The width of an affinity mask. Linux refuses one that is narrower than its own, which can have
// 8,192 bits where a cpu_set_t has 1,024.
inline constexpr int kMaxCpus = 1 << 15;

// How many CPUs this process may use, by its affinity mask and its cgroup's quota.
int UsableCpus();

// How much a core can keep at hand: as a rule, its L2. The first is what the processor suggests,
// which may be 0, and the second is that within reason.
int64_t ProcessorCacheBytes();
int64_t CacheBytes();

// A hint inside a spin loop.
void CpuRelax();

// While it lives, this thread rounds to nearest and treats denormals as zero, as TensorFlow's do.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  uint32_t previous_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_CPU_H_

// Everything that depends on the kind of processor, apart from the kernels in kernels/simd.

#ifndef RUNNEL_CORE_CPU_H_
#define RUNNEL_CORE_CPU_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace runnel::internal {

// Each includes the ones before it. The last three add dot products of int8, those of bfloat16,
// and a matrix unit for both.
enum class Isa { kSse42, kAvx2, kAvx512, kAvx512Vnni, kAvx512Bf16, kAmx };

// What CPUID and XGETBV report.
struct CpuFeatures {
  uint32_t basic = 0;            // Leaf 1, ECX.
  uint32_t structured = 0;       // Leaf 7, EBX.
  uint32_t extended = 0;         // Leaf 0x80000001, ECX.
  uint32_t saved_registers = 0;  // XCR0: those that the operating system preserves.
  uint32_t structured_c = 0;     // Leaf 7, ECX.
  uint32_t structured_1 = 0;     // Leaf 7, subleaf 1, EAX.
  uint32_t structured_d = 0;     // Leaf 7, EDX.
};

// The best instruction set that such a processor runs.
Isa IsaOf(const CpuFeatures& features);

// The cap in the environment variable RUNNEL_MAX_ISA, which holds an IsaName(), if that is below
// the best there is. Read once.
std::optional<Isa> IsaCap();

// The best instruction set that this processor runs, up to IsaCap().
Isa BestIsa();
std::string_view IsaName(Isa isa);

// Asks Linux to let this process use the matrix unit, and says whether it may. Signal frames are
// larger from then on, so Linux refuses if a thread has too small a stack for them.
bool RequestAmx();

// The width of an affinity mask. Linux refuses one that is narrower than its own, which can have
// 8,192 bits where a cpu_set_t has 1,024.
inline constexpr int kMaxCpus = 1 << 15;

// How many CPUs this process may use, by its affinity mask and its cgroup's quota.
int UsableCpus();

// The size of the largest cache that a core has to itself.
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

#include "core/cpu_arm.h"

#include <sys/auxv.h>

#include <fstream>

namespace runnel::internal {
namespace {

uint32_t FloatControl() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return static_cast<uint32_t>(bits);
}

void SetFloatControl(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }

}  // namespace

Isa IsaOf(const CpuFeatures& features) {
  constexpr uint64_t kDotProduct = 1U << 20;  // HWCAP_ASIMDDP.
  constexpr uint64_t kBFloat16 = 1U << 14;    // HWCAP2_BF16, which older headers lack.
  if ((features.hwcap & kDotProduct) == 0) return Isa::kNeon;
  return (features.hwcap2 & kBFloat16) == 0 ? Isa::kNeonDot : Isa::kNeonBf16;
}

Isa ProcessorIsa() { return IsaOf({getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}); }

// Here glibc does not know it.
int64_t ProcessorCacheBytes() {
  int64_t kilobytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index2/size") >> kilobytes;
  return kilobytes << 10;
}

std::span<const std::string_view> IsaNames() {
  static constexpr std::string_view kNames[] = {"neon", "neon_dot", "neon_bf16"};
  return kNames;
}

Isa FloatIsa(Isa /*isa*/) { return Isa::kNeon; }

Isa EnableIsa(Isa isa) { return isa; }

// YIELD does nothing on a core that runs one thread, where ISB pauses for some tens of cycles.
void CpuRelax() { asm volatile("isb"); }

FlushDenormals::FlushDenormals() : previous_(FloatControl()) {
  constexpr uint32_t kFlushToZero = 1U << 24;
  SetFloatControl(kFlushToZero);
}

FlushDenormals::~FlushDenormals() { SetFloatControl(previous_); }

}  // namespace runnel::internal

#include "core/cpu_x86.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xmmintrin.h>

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

Isa ProcessorIsa() {
  static const Isa isa = IsaOf(ReadFeatures());
  return isa;
}

// AMD's L3 is so near that using some of it costs less than cutting work to fit L2.
int64_t ProcessorCacheBytes() {
  constexpr int64_t kL2sAtHand = 4;
  uint32_t vendor = 0;
  __get_cpuid_max(0, &vendor);
  return sysconf(_SC_LEVEL2_CACHE_SIZE) * (vendor == signature_AMD_ebx ? kL2sAtHand : 1);
}

std::span<const std::string_view> IsaNames() {
  static constexpr std::string_view kNames[] = {"sse4.2",      "avx2",        "avx512",
                                                "avx512_vnni", "avx512_bf16", "amx"};
  return kNames;
}

Isa FloatIsa(Isa isa) { return isa < Isa::kAvx512 ? isa : Isa::kAvx512; }

// The matrix unit makes signal frames larger, so Linux refuses if a thread has too small a stack
// for them.
Isa EnableIsa(Isa isa) {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int kTileData = 18;
  const bool refused =
      isa == Isa::kAmx && syscall(SYS_arch_prctl, kRequestPermission, kTileData) != 0;
  return refused ? Isa::kAvx512Bf16 : isa;
}

void CpuRelax() { _mm_pause(); }

FlushDenormals::FlushDenormals() : previous_(_mm_getcsr()) {
  constexpr uint32_t kDenormalsAreZero = 0x40;
  _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
}

FlushDenormals::~FlushDenormals() { _mm_setcsr(previous_); }

}  // namespace runnel::internal

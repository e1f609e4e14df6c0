// The instruction sets of x86-64.

#ifndef RUNNEL_CORE_CPU_X86_H_
#define RUNNEL_CORE_CPU_X86_H_

#include <cstdint>

#include "core/cpu.h"  // IWYU pragma: export

namespace runnel::internal {

// The last three add dot products of int8, those of bfloat16, and a matrix unit for both.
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

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_CPU_X86_H_

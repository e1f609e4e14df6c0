// The instruction sets of Arm64.

#ifndef RUNNEL_CORE_CPU_ARM_H_
#define RUNNEL_CORE_CPU_ARM_H_

#include <cstdint>

#include "core/cpu.h"  // IWYU pragma: export

namespace runnel::internal {

// The last two add dot products of int8, and those of bfloat16.
enum class Isa { kNeon, kNeonDot, kNeonBf16 };

// What Linux reports in the auxiliary vector.
struct CpuFeatures {
  uint64_t hwcap = 0;
  uint64_t hwcap2 = 0;
};

// The best instruction set that such a processor runs.
Isa IsaOf(const CpuFeatures& features);

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_CPU_ARM_H_

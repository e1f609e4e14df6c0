// The kernels that need VNNI, AVX-512's bfloat16 or AMX, with plain loops in place of those
// instructions. They need only AVX-512.

#ifndef RUNNEL_TESTS_KERNELS_DENSE_EMULATED_KERNELS_H_
#define RUNNEL_TESTS_KERNELS_DENSE_EMULATED_KERNELS_H_

#include "kernels/simd/narrow.h"

namespace runnel::internal::avx512 {

// Each in vectors, and then in the matrix unit.
extern const NarrowKernel kEmulatedBFloat16[2];
extern const NarrowKernel kEmulatedInt8[2];

}  // namespace runnel::internal::avx512

#endif  // RUNNEL_TESTS_KERNELS_DENSE_EMULATED_KERNELS_H_

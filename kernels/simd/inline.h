#ifndef RUNNEL_KERNELS_SIMD_INLINE_H_
#define RUNNEL_KERNELS_SIMD_INLINE_H_

#define RUNNEL_INLINE [[gnu::always_inline]] inline
#define RUNNEL_ALWAYS __attribute__((always_inline))  // For lambdas.
#define RUNNEL_UNROLL _Pragma("GCC unroll 16")

#endif  // RUNNEL_KERNELS_SIMD_INLINE_H_

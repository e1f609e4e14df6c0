// What the passes and the fused op know of the rows of kernels/simd/functions.h.

#ifndef RUNNEL_KERNELS_MATH_VECTORIZED_H_
#define RUNNEL_KERNELS_MATH_VECTORIZED_H_

#include <cstdint>
#include <span>
#include <string_view>

namespace runnel::internal {

struct VectorFunction {
  std::string_view op;
  int operands = 0;
  int nanoseconds = 1;  // For one vector.
};

// By MapInstruction::function, so the first is Select.
std::span<const VectorFunction> VectorFunctions();

// The position there of an op with kVectorized.
uint8_t VectorFunctionOf(std::string_view op);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_MATH_VECTORIZED_H_

// The two 8-bit floating types, which can be cast and moved but have no arithmetic.

#ifndef RUNNEL_KERNELS_MATH_FLOAT8_H_
#define RUNNEL_KERNELS_MATH_FLOAT8_H_

#include "kernels/op.h"

namespace runnel::internal {

constexpr bool IsFloat8(DType dtype) {
  return dtype == DType::kFloat8E5M2 || dtype == DType::kFloat8E4M3Fn;
}

// The function of a Cast between two types, of which one or both are these. It rounds to nearest,
// ties to even. A number that is too large becomes an infinity, or NaN in the type that has none.
absl::StatusOr<Kernel> CastFloat8(OpBuilder& op);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_MATH_FLOAT8_H_

// What a reduction op is asked to do, apart from how it is done.

#ifndef RUNNEL_KERNELS_MATH_REDUCTION_H_
#define RUNNEL_KERNELS_MATH_REDUCTION_H_

#include <cstdint>

#include "kernels/op.h"

namespace runnel::internal {

struct Reduction {
  Shape result;       // As the op returns it.
  Shape kept;         // The input's shape, with 1 for each reduced dimension.
  int64_t count = 1;  // The input elements for each element of the result.
};

// Validates an op with the inputs and attributes of Sum.
absl::StatusOr<Reduction> ReadReduction(OpBuilder& op);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_MATH_REDUCTION_H_

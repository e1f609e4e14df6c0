// Sorting, searching and hashing work on integer keys, so that each is compiled once for all types.

#ifndef RUNNEL_KERNELS_MATH_ORDER_KEY_H_
#define RUNNEL_KERNELS_MATH_ORDER_KEY_H_

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace runnel::internal {

// The key of every NaN, above that of every other floating-point value.
inline constexpr uint64_t kNanKey = ~uint64_t{0};

// Writes keys that compare as the elements do. `dtype` is a real type or bool.
void OrderKeys(DType dtype, const std::byte* elements, int64_t count, uint64_t* keys);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_MATH_ORDER_KEY_H_

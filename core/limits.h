// Bounds on what a model may ask for. Each is far above real use, and low enough that a damaged
// file is refused quickly.

#ifndef RUNNEL_CORE_LIMITS_H_
#define RUNNEL_CORE_LIMITS_H_

#include <cstdint>

namespace runnel::internal {

inline constexpr int kMaxRank = 32;

// Of one tensor. A checkpoint's largest embedding tables are a few tens of gigabytes.
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 37;

// In a file, and again in a program once its functions are inlined.
inline constexpr int kMaxNodes = 1'000'000;

// Of one node.
inline constexpr int kMaxOutputs = 100'000;

// Of function calls, loops, conditionals and attributes. The code that handles them recurses, so
// this also bounds the stack.
inline constexpr int kMaxNesting = 64;

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_LIMITS_H_

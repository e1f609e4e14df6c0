// The engine of reductions, segments and scatters: folding elements into accumulators.

#ifndef RUNNEL_KERNELS_ENGINE_COMBINER_H_
#define RUNNEL_KERNELS_ENGINE_COMBINER_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "core/status.h"

namespace runnel::internal {

enum class Combine { kAdd, kSubtract, kMultiply, kMin, kMax };

// The loops for one way of combining one type. On bool, kAdd and kMax are "or", and kMin is "and".
struct Combiner {
  using Element = std::array<std::byte, sizeof(Complex128)>;

  static absl::StatusOr<Combiner> For(Combine how, DType dtype);

  // Folds each of `count` elements into the one at the same place in `to`.
  void (*each)(const std::byte* from, std::byte* to, int64_t count);

  // Folds all `count` elements into the one at `to`.
  void (*all)(const std::byte* from, std::byte* to, int64_t count);

  // Sets each of `count` elements, `step` apart, to the fold of those before it in `from` and, if
  // `inclusive`, of its own.
  void (*scan)(const std::byte* from, std::byte* to, int64_t count, int64_t step, bool inclusive);

  Element identity;         // The fold of no elements.
  Element finite_identity;  // The same, with the extreme finite value for an infinity.
};

// Divides `count` numbers by a positive `divisor`, which for integers is whole. Zero is allowed for
// the other types.
void DivideElements(DType dtype, std::byte* elements, int64_t count, double divisor);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_COMBINER_H_

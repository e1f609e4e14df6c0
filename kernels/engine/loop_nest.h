// Loops over strided tensors, with the rank a run-time value.

#ifndef RUNNEL_KERNELS_ENGINE_LOOP_NEST_H_
#define RUNNEL_KERNELS_ENGINE_LOOP_NEST_H_

#include <array>
#include <cstdint>
#include <initializer_list>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/shape.h"

namespace runnel::internal {

// The strides that read a dense `shape` as if it were broadcast to `rank` dimensions.
Dims BroadcastStrides(const Shape& shape, int rank);

// Visits the positions of a shape in row-major order, keeping an offset into each of up to three
// operands. Dimensions of size 1 are dropped, and neighbours that every operand steps through
// evenly are merged, so most nests are one or two loops deep.
class LoopNest {
 public:
  static constexpr int kMaxOperands = 3;
  using Offsets = std::array<int64_t, kMaxOperands>;

  struct Loop {
    int64_t size = 1;
    Offsets step = {};
  };

  // `shape` has passed CheckShape(), and each operand has a stride for each of its dimensions.
  LoopNest(const Shape& shape, std::span<const Dims> strides);

  int64_t size() const;  // The number of positions.
  const Loop& inner() const { return loops_.back(); }

  // Removes the innermost loop, for the caller to run. A nest with none left has one of size 1.
  Loop PopInner();

  // Makes innermost the loop, if any, in which `operand` moves by `step`.
  bool MoveInward(int operand, int64_t step);

  // Covers positions [begin, end) with runs along inner(). `visit` gets the offsets at the start of
  // a run, and its length.
  void ForEachRun(int64_t begin, int64_t end,
                  absl::FunctionRef<void(const Offsets&, int64_t)> visit) const;

 private:
  absl::InlinedVector<Loop, 3> loops_;  // Outermost first. Never empty.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_LOOP_NEST_H_

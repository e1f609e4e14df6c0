// The engine of the ops that move elements in a regular pattern.

#ifndef RUNNEL_KERNELS_ENGINE_STRIDED_COPY_H_
#define RUNNEL_KERNELS_ENGINE_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/engine/loop_nest.h"
#include "kernels/op.h"

namespace runnel::internal {

// Where the elements of a block lie in a tensor, counted in elements. Strides may be negative, and
// zero in a source.
struct Layout {
  Dims strides;
  int64_t offset = 0;
};

// A copy of one block between two layouts, which do not overlap. It is planned once, and then
// allocates nothing.
class StridedCopy {
 public:
  // Two loops around a contiguous unit, in bytes.
  struct Plane {
    DType dtype;
    int64_t unit;
    LoopNest::Loop rows;
    LoopNest::Loop columns;
  };

  StridedCopy(DType dtype, const Shape& block, const Layout& from, const Layout& to);

  void Run(const Threads& threads, const std::byte* from, std::byte* to) const;
  double nanoseconds() const { return nanoseconds_; }

 private:
  LoopNest nest_;  // Its inner loop is the plane's rows.
  Plane plane_;
  void (*copy_)(const Plane&, const std::byte*, std::byte*, int64_t rows);
  int64_t from_offset_;
  int64_t to_offset_;
  int64_t rows_;
  double nanoseconds_;
};

// A kernel that is a sequence of StridedCopy, all of the type of the op's first output. Shapes must
// have passed CheckShape().
class Copies {
 public:
  // Sources other than the op's inputs: the destination itself, and one zero or empty element.
  static constexpr int kSelf = -1;
  static constexpr int kZero = -2;

  explicit Copies(OpBuilder& op) : op_(op) {}

  void Add(const Shape& block, int input, const Layout& from, int output, const Layout& to);

  // Declares the cost.
  Kernel Finish() &&;

 private:
  struct Step {
    int input;
    int output;
    StridedCopy copy;
  };

  OpBuilder& op_;
  std::vector<Step> steps_;
};

// Whether a block's elements are adjacent and in order.
bool IsContiguous(const Shape& block, const Layout& layout);

// The whole of an op whose output, of shape `result`, is the `block` of input `input` at `from`. It
// is an alias where that is contiguous.
absl::StatusOr<Kernel> Extract(OpBuilder& op, int input, const Shape& block, const Layout& from,
                               const Shape& result);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_STRIDED_COPY_H_

// XLA's slices, which move a window of a fixed size back inside the tensor rather than fail. The
// kernel reads its position, so that the shapes after it stay static.

#include <algorithm>

#include "kernels/engine/rows.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

// A block of input 0, at a position that another input gives.
class Window {
 public:
  static absl::StatusOr<Window> Make(const OpBuilder& op, const Shape& block, int position) {
    const Shape& shape = op.shape(0);
    if (op.shape(position) != Shape{shape.rank()})
      return Invalid("the start indices are ", op.shape(position), " for an input of ", shape);
    Window window;
    window.strides_ = shape.Strides();
    bool fits = block.rank() == shape.rank();
    for (int axis = 0; fits && axis < shape.rank(); ++axis) {
      fits = block[axis] >= 0 && block[axis] <= shape[axis];
      if (fits) window.last_starts_.push_back(shape[axis] - block[axis]);
    }
    if (!fits) return Invalid("a slice of ", block, " does not fit ", shape);
    return window;
  }

  // Of its first element.
  int64_t Offset(Indices starts) const {
    int64_t offset = 0;
    for (int axis = 0; axis < std::ssize(strides_); ++axis) {
      offset += std::clamp<int64_t>(starts[axis], 0, last_starts_[axis]) * strides_[axis];
    }
    return offset;
  }

 private:
  Dims strides_;
  Dims last_starts_;
};

absl::StatusOr<Kernel> XlaDynamicSlice(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(2, "size_indices", 1));
  ASSIGN_OR_RETURN(const Shape block, op.ShapeOf(2));
  ASSIGN_OR_RETURN(const Window window, Window::Make(op, block, 1));
  Layout from{op.shape(0).Strides()};
  if (const Value* const starts = op.constant(1)) {
    from.offset = window.Offset({starts->dtype(), starts->data()});
    return Extract(op, 0, block, from, block);
  }
  op.Output(0, block);
  const StridedCopy copy(op.dtype(0), block, from, {block.Strides()});
  op.ParallelCost(copy.nanoseconds());
  return [window, copy, elements = Rows(op.dtype(0))](const Call& call) {
    copy.Run(call, elements.At(call.in(0), window.Offset(call.indices(1))), call.out(0));
  };
}

absl::StatusOr<Kernel> XlaDynamicUpdateSlice(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  const Shape& block = op.shape(1);
  ASSIGN_OR_RETURN(const Window window, Window::Make(op, block, 2));
  if (block.size() == 0 || block == shape) {
    op.Alias(0, block.size() == 0 ? 0 : 1, shape);
    return Kernel();
  }
  op.Supplied(0, {op.dtype(0), shape});
  const StridedCopy copy(op.dtype(0), block, {block.Strides()}, {shape.Strides()});
  op.ParallelCost(copy.nanoseconds());
  return [window, copy, elements = Rows(op.dtype(0))](const Call& call) -> absl::Status {
    // These come before the tensor is taken, since they may be parts of it.
    const int64_t offset = window.Offset(call.indices(2));
    const Value update = call.Input(1);
    ASSIGN_OR_RETURN(Value tensor, call.Take(0));
    if (!tensor.exclusive()) {
      ASSIGN_OR_RETURN(tensor, tensor.Copy(call.allocator()));
    }
    copy.Run(call, update.data(), elements.At(tensor.data(), offset));
    call.Set(0, std::move(tensor));
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"XlaDynamicSlice",
     "input: T, start_indices: Tindices, size_indices: Tindices -> output: T; Tindices: index",
     XlaDynamicSlice},
    {"XlaDynamicUpdateSlice", "input: T, update: T, indices: index -> output: T",
     XlaDynamicUpdateSlice, kUpdatesInput},
};

}  // namespace

OpTable DynamicSliceOps() { return kOps; }

}  // namespace runnel::internal

// Borders around a tensor.

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

// Where the elements of a border come from.
struct Border {
  int source;    // An input with one element, or Copies::kZero, or Copies::kSelf for a mirror.
  int skip = 0;  // How many elements at the edge a mirror leaves out.
};

absl::StatusOr<Kernel> Surround(OpBuilder& op, Border border) {
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{shape.rank(), 2})
    return Invalid("paddings is ", op.shape(1), " for an input of ", shape);
  ASSIGN_OR_RETURN(const Dims widths, op.IntsOf(1));
  const bool mirror = border.source == Copies::kSelf;
  Shape padded = shape;
  for (int i = 0; i < 2 * shape.rank(); ++i) {
    const int axis = i / 2;
    if (widths[i] < 0 || (mirror && widths[i] > std::max<int64_t>(shape[axis] - border.skip, 0))) {
      return Invalid("cannot pad axis ", axis, " of ", shape, " by ", widths[i]);
    }
    padded[axis] = SaturatingAdd(padded[axis], widths[i]);
  }
  if (padded == shape) {
    op.Alias(0, 0, shape);
    return Kernel();
  }
  RETURN_IF_ERROR(CheckShape(op.dtype(0), padded));
  op.Output(0, padded);
  if (padded.size() == 0) return Kernel();

  // The finished block grows from the input, one axis at a time from the innermost.
  Copies copies(op);
  Shape block = shape;
  Layout done{padded.Strides()};
  for (int axis = 0; axis < shape.rank(); ++axis)
    done.offset += widths[2 * axis] * done.strides[axis];
  copies.Add(block, 0, {shape.Strides()}, 0, done);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t stride = done.strides[axis];
    const int64_t before = widths[2 * axis];
    // Each side is `width` long from `start`, and mirrors from `reflected` backward.
    const auto add_side = [&](int64_t width, int64_t start, int64_t reflected) {
      block[axis] = width;
      Layout from{Dims(shape.rank(), 0)};
      if (mirror) {
        from = {done.strides, done.offset + reflected * stride};
        from.strides[axis] = -stride;
      }
      copies.Add(block, border.source, from, 0, {done.strides, done.offset + start * stride});
    };
    add_side(before, -before, before - 1 + border.skip);
    add_side(widths[2 * axis + 1], shape[axis], shape[axis] - 1 - border.skip);
    block[axis] = padded[axis];
    done.offset -= before * stride;
  }
  return std::move(copies).Finish();
}

absl::StatusOr<Kernel> Pad(OpBuilder& op) { return Surround(op, {.source = Copies::kZero}); }

absl::StatusOr<Kernel> PadV2(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(2, "constant_values", 0));
  return Surround(op, {.source = 2});
}

absl::StatusOr<Kernel> MirrorPad(OpBuilder& op) {
  const std::string& mode = op.String("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC")
    return Invalid("mode is \"", mode, "\" but must be REFLECT or SYMMETRIC");
  return Surround(op, {.source = Copies::kSelf, .skip = mode == "REFLECT" ? 1 : 0});
}

constexpr OpDef kOps[] = {
    {"Pad", "input: T, paddings: index -> output: T", Pad},
    {"PadV2", "input: T, paddings: index, constant_values: T -> output: T", PadV2},
    {"MirrorPad", "input: T, paddings: index -> output: T; mode: s", MirrorPad},
};

}  // namespace

OpTable PadOps() { return kOps; }

}  // namespace runnel::internal

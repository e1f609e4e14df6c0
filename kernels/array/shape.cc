// Ops that read or change shapes, and move no elements.

#include <algorithm>
#include <bitset>
#include <limits>

#include "core/limits.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> Relabel(OpBuilder& op, Shape shape) {
  op.Alias(0, 0, std::move(shape));
  return Kernel();
}

absl::StatusOr<Kernel> Identity(OpBuilder& op) {
  for (int i = 0; i < op.input_count(); ++i) op.Alias(i, i, op.shape(i));
  return Kernel();
}

absl::StatusOr<Kernel> EnsureShape(OpBuilder& op) {
  const PartialShape& wanted = op.attr("shape").shapes[0];
  if (!Matches(wanted, op.shape(0)))
    return Invalid("the tensor is ", op.shape(0), ", not ", *wanted);
  return Identity(op);
}

absl::StatusOr<Kernel> Reshape(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape wanted, op.ShapeOf(1));
  const Shape& given = op.shape(0);
  Shape shape = wanted;
  if (std::ranges::count(wanted, -1) > 1)
    return Invalid("shape ", wanted, " has more than one unknown size");
  if (const int64_t* unknown = std::ranges::find(wanted, -1); unknown != wanted.end()) {
    // Where a size of 0 leaves the unknown one open, the other sizes settle it.
    const bool skip_zeros = std::ranges::count(wanted, 0) > 0;
    int64_t known = 1;
    int64_t total = 1;
    for (const int64_t size : wanted) known = SaturatingMultiply(known, std::max<int64_t>(size, 1));
    for (const int64_t size : given) total *= skip_zeros && size == 0 ? 1 : size;
    shape[static_cast<int>(unknown - wanted.begin())] = total / known;
  }
  RETURN_IF_ERROR(CheckShape(op.dtype(0), shape));
  if (shape.size() != given.size()) {
    return Invalid("cannot reshape ", given, ", which has ", given.size(), " elements, to ",
                   wanted);
  }
  return Relabel(op, shape);
}

absl::StatusOr<Kernel> ExpandDims(OpBuilder& op) {
  Shape shape = op.shape(0);
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(1));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank() + 1));
  shape.Insert(axis, 1);
  return Relabel(op, shape);
}

absl::StatusOr<Kernel> Squeeze(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  std::bitset<kMaxRank> listed;
  for (const int64_t given : op.Ints("squeeze_dims")) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
    if (shape[axis] != 1) return Invalid("cannot squeeze axis ", axis, " of ", shape);
    listed[axis] = true;
  }
  Shape squeezed;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (listed.any() ? !listed[axis] : shape[axis] != 1) squeezed.Append(shape[axis]);
  }
  return Relabel(op, squeezed);
}

absl::Status KnownInts(OpBuilder& op, int output, Shape shape, std::span<const int64_t> values) {
  for (const int64_t value : values) {
    if (op.output_dtype(output) == DType::kInt32 && value > std::numeric_limits<int32_t>::max()) {
      return Invalid("size ", value, " does not fit int32");
    }
  }
  op.Known(output, Value::OfIndices(op.output_dtype(output), std::move(shape), values));
  return absl::OkStatus();
}

absl::Status KnownVector(OpBuilder& op, int output, std::span<const int64_t> values) {
  return KnownInts(op, output, {std::ssize(values)}, values);
}

absl::StatusOr<Kernel> Shapes(OpBuilder& op) {
  for (int i = 0; i < op.input_count(); ++i)
    RETURN_IF_ERROR(KnownVector(op, i, op.shape(i).dims()));
  return Kernel();
}

absl::StatusOr<Kernel> Size(OpBuilder& op) {
  RETURN_IF_ERROR(KnownInts(op, 0, {}, Dims{op.shape(0).size()}));
  return Kernel();
}

absl::StatusOr<Kernel> Rank(OpBuilder& op) {
  op.Known(0, Value::Scalar(op.shape(0).rank()));
  return Kernel();
}

absl::StatusOr<Kernel> BroadcastArgs(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape a, op.ShapeOf(0));
  ASSIGN_OR_RETURN(const Shape b, op.ShapeOf(1));
  ASSIGN_OR_RETURN(const Shape both, Broadcast(a, b));
  RETURN_IF_ERROR(KnownVector(op, 0, both.dims()));
  return Kernel();
}

// The axes along which the gradient of each operand is summed. Equal shapes have none; otherwise
// every size of 1 counts.
absl::StatusOr<Kernel> BroadcastGradientArgs(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape a, op.ShapeOf(0));
  ASSIGN_OR_RETURN(const Shape b, op.ShapeOf(1));
  ASSIGN_OR_RETURN(const Shape both, Broadcast(a, b));
  for (const int i : {0, 1}) {
    const Shape& shape = i == 0 ? a : b;
    const int missing = both.rank() - shape.rank();
    Dims axes;
    for (int axis = 0; axis < both.rank() && a != b; ++axis) {
      if (axis < missing || shape[axis - missing] == 1) axes.push_back(axis);
    }
    RETURN_IF_ERROR(KnownVector(op, i, axes));
  }
  return Kernel();
}

absl::StatusOr<Kernel> ConcatOffset(OpBuilder& op) {
  if (op.output_count() == 0) return Invalid("there are no shapes");
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(0));
  ASSIGN_OR_RETURN(Shape first, op.ShapeOf(1));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, first.rank()));
  Dims offset(first.rank(), 0);
  for (int i = 0; i < op.output_count(); ++i) {
    ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(i + 1));
    if (shape.rank() == first.rank()) first[axis] = shape[axis];
    if (shape != first)
      return Invalid("shape ", i, ", ", shape, ", differs from the first outside axis ", axis);
    RETURN_IF_ERROR(KnownVector(op, i, offset));
    offset[axis] = SaturatingAdd(offset[axis], shape[axis]);
  }
  return Kernel();
}

constexpr std::string_view kIdentity = "input: T -> output: T";

constexpr OpDef kOps[] = {
    {"Identity", kIdentity, Identity},
    {"IdentityN", "input: T -> output: T; T: list(type)", Identity},
    {"PreventGradient", kIdentity, Identity},
    {"DeepCopy", "x: T -> y: T", Identity},
    {"Snapshot", kIdentity, Identity},
    {"StopGradient", kIdentity, Identity},
    {"EnsureShape", "input: T -> output: T; shape: shape", EnsureShape},
    {"Reshape", "tensor: T, shape: index -> output: T", Reshape},
    {"ExpandDims", "input: T, dim: index -> output: T", ExpandDims},
    {"Squeeze", "input: T -> output: T; squeeze_dims: list(i) = []", Squeeze},
    {"Shape", "input: T -> output: out_type; out_type: index = int32", Shapes},
    {"ShapeN", "input: N * T -> output: N * out_type; out_type: index = int32", Shapes},
    {"Size", "input: T -> output: out_type; out_type: index = int32", Size},
    {"Rank", "input: T -> output: int32", Rank},
    {"BroadcastArgs", "s0: T, s1: T -> r0: T; T: index", BroadcastArgs},
    {"BroadcastGradientArgs", "s0: T, s1: T -> r0: T, r1: T; T: index", BroadcastGradientArgs},
    {"ConcatOffset",
     "concat_dim: int32, shape: N * shape_type -> offset: N * shape_type; shape_type: index",
     ConcatOffset},
};

}  // namespace

OpTable ShapeOps() { return kOps; }

}  // namespace runnel::internal

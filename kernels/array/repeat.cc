// Ops that repeat elements.

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/rows.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> Fill(OpBuilder& op) {
  if (op.shape(1).size() != 1 || op.shape(1).rank() > 1)
    return Invalid("value must be a scalar but is ", op.shape(1));
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(0));
  op.Output(0, shape);
  op.Cost(Rows(op.dtype(1)).nanoseconds() + kNanosecondsPerByte *
                                                static_cast<double>(shape.size()) *
                                                static_cast<double>(SizeOf(op.dtype(1))));
  return [dtype = op.dtype(1), size = shape.size()](const Call& call) {
    FillElements(dtype, call.in(1), call.out(0), size);
  };
}

// The input is not read, so that the result is a constant.
template <bool kOnes>
absl::StatusOr<Kernel> FillLike(OpBuilder& op) {
  Expansion e;
  const auto value = op.dtype(0) == DType::kString ? e.Const(Value::Scalar(std::string()))
                                                   : e.Number(op.dtype(0), kOnes ? 1 : 0);
  const auto filled = e.Op("Fill", {e.Ints(op.shape(0).dims()), value});
  return op.Expand(std::move(e), {filled});
}

absl::StatusOr<Kernel> BroadcastTo(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(1));
  if (const auto both = Broadcast(op.shape(0), shape); !both.ok() || *both != shape) {
    return Invalid("cannot broadcast ", op.shape(0), " to ", shape);
  }
  return Extract(op, 0, shape, {BroadcastStrides(op.shape(0), shape.rank())}, shape);
}

absl::StatusOr<Kernel> Tile(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{shape.rank()})
    return Invalid("multiples is ", op.shape(1), " for an input of ", shape);
  ASSIGN_OR_RETURN(const Dims multiples, op.IntsOf(1));
  const Dims strides = shape.Strides();
  Shape result;
  Shape block;  // Each dimension, with its repeats outside it.
  Layout from;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis] < 0) return Invalid("multiples[", axis, "] is ", multiples[axis]);
    result.Append(SaturatingMultiply(shape[axis], multiples[axis]));
    block = block + Shape{multiples[axis], shape[axis]};
    from.strides.insert(from.strides.end(), {0, strides[axis]});
  }
  return Extract(op, 0, block, from, result);
}

absl::StatusOr<Kernel> OneHot(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "depth", 0));
  RETURN_IF_ERROR(op.ExpectRank(2, "on_value", 0));
  RETURN_IF_ERROR(op.ExpectRank(3, "off_value", 0));
  if (SizeOf(op.dtype(0)) == 1) {
    Expansion e;
    const auto hot = e.Op("OneHot",
                          {e.Cast(Expansion::Input(0), DType::kInt32), Expansion::Input(1),
                           Expansion::Input(2), Expansion::Input(3)},
                          {{"axis", op.Int("axis")}});
    return op.Expand(std::move(e), {hot});
  }
  Shape shape = op.shape(0);
  ASSIGN_OR_RETURN(const int64_t depth, op.IntOf(1));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(op.Int("axis"), shape.rank() + 1));
  const int64_t outer = shape.size(0, axis);
  const int64_t inner = shape.size(axis, shape.rank());
  shape.Insert(axis, depth);
  op.Output(0, shape);
  return [=, elements = Rows(op.dtype(2))](const Call& call) {
    elements.Fill(call.in(3), call.out(0), 0, outer * depth * inner);
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < inner; ++i) {
        const int64_t index = call.indices(0)[o * inner + i];
        if (InRange(index, depth))
          elements.Copy(call.in(2), 0, call.out(0), (o * depth + index) * inner + i);
      }
    }
  };
}

// Zeros, whether or not the node asks for them, so that old memory never shows.
absl::StatusOr<Kernel> Empty(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "shape", 1));
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(0));
  op.Output(0, shape);
  return [shape, dtype = op.output_dtype(0)](const Call& call) {
    ZeroElements(dtype, call.out(0), shape.size());
  };
}

constexpr OpDef kOps[] = {
    {"Empty", "shape: int32 -> output: dtype; dtype: number|bool|string", Empty},
    {"Fill", "dims: index, value: T -> output: T", Fill},
    {"ZerosLike", "x: T -> y: T; T: number|bool|string", FillLike<false>},
    {"OnesLike", "x: T -> y: T; T: number|bool", FillLike<true>},
    {"BroadcastTo", "input: T, shape: index -> output: T", BroadcastTo},
    {"Tile", "input: T, multiples: index -> output: T", Tile},
    {"OneHot",
     "indices: index|int8|uint8, depth: int32, on_value: T, off_value: T -> output: T; "
     "axis: i = -1",
     OneHot},
};

}  // namespace

OpTable RepeatOps() { return kOps; }

}  // namespace runnel::internal

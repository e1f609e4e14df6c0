// Joining tensors along an axis, and splitting them.

#include <algorithm>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/strided_copy.h"

namespace runnel::internal {
namespace {

// Makes the output, `whole`, from inputs `first` onward, which take `lengths` of its `axis`.
absl::StatusOr<Kernel> Join(OpBuilder& op, int first, const Shape& whole, int axis,
                            const Dims& lengths) {
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), whole));
  const auto* const all = std::ranges::find(lengths, whole[axis]);
  if (all != lengths.end() && whole.size() != 0) {
    op.Alias(0, first + static_cast<int>(all - lengths.begin()), whole);
    return Kernel();
  }
  op.Output(0, whole);
  if (whole.size() == 0) return Kernel();
  Copies copies(op);
  Layout to{whole.Strides()};
  Shape part = whole;
  for (int i = 0; i < std::ssize(lengths); ++i) {
    part[axis] = lengths[i];
    if (part.size() != 0 && IsContiguous(part, to)) op.Contains(0, first + i, to.offset);
    copies.Add(part, first + i, {part.Strides()}, 0, to);
    to.offset += lengths[i] * to.strides[axis];
  }
  return std::move(copies).Finish();
}

absl::StatusOr<Kernel> Concatenate(OpBuilder& op, int first, int axis_input) {
  const int count = op.input_count() - 1;
  if (count == 0) return Invalid("there is nothing to concatenate");
  Shape whole = op.shape(first);
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(axis_input));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, whole.rank()));
  Dims lengths;
  int64_t total = 0;
  for (int i = 0; i < count; ++i) {
    const Shape& shape = op.shape(first + i);
    if (shape.rank() == whole.rank()) whole[axis] = shape[axis];
    if (shape != whole) {
      return Invalid("shapes may differ only along axis ", axis, ", but value 0 is ",
                     op.shape(first), " and value ", i, " is ", shape);
    }
    total = SaturatingAdd(total, lengths.emplace_back(shape[axis]));
  }
  whole[axis] = total;
  return Join(op, first, whole, axis, lengths);
}

absl::StatusOr<Kernel> Concat(OpBuilder& op) { return Concatenate(op, 1, 0); }
absl::StatusOr<Kernel> ConcatV2(OpBuilder& op) { return Concatenate(op, 0, op.input_count() - 1); }

absl::StatusOr<Kernel> Pack(OpBuilder& op) {
  if (op.input_count() == 0) return Invalid("there is nothing to pack");
  Shape whole = op.shape(0);
  for (int i = 1; i < op.input_count(); ++i) {
    if (op.shape(i) != whole)
      return Invalid("value 0 is ", whole, " but value ", i, " is ", op.shape(i));
  }
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(op.Int("axis"), whole.rank() + 1));
  whole.Insert(axis, op.input_count());
  return Join(op, 0, whole, axis, Dims(op.input_count(), 1));
}

// Makes the outputs from `lengths` of `axis` of an input, which they cover exactly.
absl::StatusOr<Kernel> Divide(OpBuilder& op, int input, int axis, const Dims& lengths,
                              bool drop_axis) {
  Copies copies(op);
  Shape part = op.shape(input);
  Layout from{part.Strides()};
  for (int i = 0; i < std::ssize(lengths); ++i) {
    part[axis] = lengths[i];
    Shape result = part;
    if (drop_axis) result.Erase(axis);
    if (part.size() != 0 && IsContiguous(part, from)) {
      op.Alias(i, input, result, from.offset);
    } else {
      op.Output(i, result);
      copies.Add(part, input, from, i, {part.Strides()});
    }
    from.offset += lengths[i] * from.strides[axis];
  }
  return std::move(copies).Finish();
}

absl::StatusOr<Kernel> Split(OpBuilder& op) {
  const Shape& shape = op.shape(1);
  const int parts = op.output_count();
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(0));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
  if (parts == 0 || shape[axis] % parts != 0)
    return Invalid("axis ", axis, " of ", shape, " does not split evenly into ", parts);
  return Divide(op, 1, axis, Dims(parts, shape[axis] / parts), /*drop_axis=*/false);
}

absl::StatusOr<Kernel> SplitV(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{op.output_count()})
    return Invalid("size_splits is ", op.shape(1), " for ", op.output_count(), " outputs");
  ASSIGN_OR_RETURN(Dims lengths, op.IntsOf(1));
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(2));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
  const Shape asked(lengths);
  int64_t* const open = std::ranges::find(lengths, -1);
  int64_t rest = shape[axis];
  bool fits = true;
  for (const int64_t& length : lengths) {
    if (&length == open) continue;
    fits = fits && length >= 0 && length <= rest;
    if (fits) rest -= length;
  }
  if (open != lengths.end()) *open = std::exchange(rest, 0);
  if (!fits || rest != 0)
    return Invalid("cannot split axis ", axis, " of ", shape, " into ", asked);
  return Divide(op, 0, axis, lengths, /*drop_axis=*/false);
}

absl::StatusOr<Kernel> Unpack(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(op.Int("axis"), shape.rank()));
  if (shape[axis] != op.output_count())
    return Invalid("cannot unpack axis ", axis, " of ", shape, " into ", op.output_count());
  return Divide(op, 0, axis, Dims(op.output_count(), 1), /*drop_axis=*/true);
}

absl::StatusOr<Kernel> ParallelConcat(OpBuilder& op) {
  Expansion e;
  std::vector<Expansion::Ref> inputs;
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.shape(i).rank() == 0 || op.shape(i)[0] != 1)
      return Invalid("value ", i, " must have a first size of 1 but is ", op.shape(i));
    inputs.push_back(Expansion::Input(i));
  }
  inputs.push_back(e.Int(0));
  const auto joined =
      e.Op("EnsureShape", {e.Op("ConcatV2", std::move(inputs))}, {{"shape", op.attr("shape")}});
  return op.Expand(std::move(e), {joined});
}

constexpr OpDef kOps[] = {
    {"Concat", "concat_dim: int32, values: N * T -> output: T", Concat},
    {"ConcatV2", "values: N * T, axis: index -> output: T", ConcatV2},
    {"Pack", "values: N * T -> output: T; axis: i = 0", Pack},
    {"ParallelConcat", "values: N * T -> output: T; shape: shape", ParallelConcat},
    {"Split", "split_dim: int32, value: T -> output: num_split * T; num_split: i", Split},
    {"SplitV",
     "value: T, size_splits: index, split_dim: int32 -> output: num_split * T; num_split: i",
     SplitV},
    {"Unpack", "value: T -> output: num * T; num: i, axis: i = 0", Unpack},
};

}  // namespace

OpTable JoinOps() { return kOps; }

}  // namespace runnel::internal

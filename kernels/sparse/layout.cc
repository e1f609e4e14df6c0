// Cutting and joining sparse tensors.

#include <algorithm>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"
#include "kernels/sparse/operand.h"

namespace runnel::internal {
namespace {

// Writes the part of the sparse tensor at input `first` that lies in a box, cut to the dense shape,
// to outputs `out`, `out + step` and `out + 2 * step`.
absl::Status WriteBox(const Call& call, int first, Dims start, Dims size, int out, int step) {
  const int64_t count = call.shape(first)[0];
  const int64_t rank = call.shape(first)[1];
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = call.in<int64_t>(first + 2)[axis];
    if (std::min({start[axis], size[axis], extent}) < 0)
      return Invalid("the start, the size and the dense shape must not be negative");
    size[axis] = std::clamp<int64_t>(extent - start[axis], 0, size[axis]);
  }
  std::ranges::copy(size, call.out<int64_t>(out + 2 * step));
  const int64_t* const indices = call.in<int64_t>(first);
  const auto inside = [&](int64_t i) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t index = indices[i * rank + axis];
      if (index < start[axis] || index - start[axis] >= size[axis]) return false;
    }
    return true;
  };
  int64_t kept = 0;
  for (int64_t i = 0; i < count; ++i) kept += inside(i) ? 1 : 0;
  ASSIGN_OR_RETURN(int64_t* moved, call.Allocate<int64_t>(out, {kept, rank}));
  ASSIGN_OR_RETURN(std::byte* const values, call.Allocate(out + step, {kept}));
  const Rows elements(call.dtype(first + 1));
  for (int64_t i = 0, place = 0; i < count; ++i) {
    if (!inside(i)) continue;
    for (int64_t axis = 0; axis < rank; ++axis) *moved++ = indices[i * rank + axis] - start[axis];
    elements.Copy(call.in(first + 1), i, values, place++);
  }
  return absl::OkStatus();
}

void DeclareParts(OpBuilder& op, int parts, int64_t rank) {
  for (int i = 0; i < 2 * parts; ++i) op.Dynamic(i);
  for (int i = 0; i < parts; ++i) op.Output(2 * parts + i, {rank});
}

absl::StatusOr<Kernel> SparseSlice(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  if (op.shape(3) != op.shape(2) || op.shape(4) != op.shape(2))
    return Invalid("start and size must be ", op.shape(2), " but are ", op.shape(3), " and ",
                   op.shape(4));
  const int64_t rank = op.shape(0)[1];
  DeclareParts(op, 1, rank);
  return [rank](const Call& call) {
    const auto dims = [&](int i) { return Dims(call.in<int64_t>(i), call.in<int64_t>(i) + rank); };
    return WriteBox(call, 0, dims(3), dims(4), 0, 1);
  };
}

// The first parts are one longer, if the size does not divide.
absl::StatusOr<Kernel> SparseSplit(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "split_dim", 0));
  RETURN_IF_ERROR(ExpectSparseOperand(op, 1));
  const int rank = static_cast<int>(op.shape(1)[1]);
  const int parts = op.output_count() / 3;
  DeclareParts(op, parts, rank);
  return [=](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(*call.in<int64_t>(0), rank));
    Dims start(rank);
    Dims size(call.in<int64_t>(3), call.in<int64_t>(3) + rank);
    const int64_t whole = size[axis];
    if (parts > whole) return Invalid("cannot split a size of ", whole, " into ", parts, " parts");
    for (int part = 0; part < parts; ++part) {
      size[axis] = whole / parts + (part < whole % parts ? 1 : 0);
      RETURN_IF_ERROR(WriteBox(call, 1, start, size, part, parts));
      start[axis] += size[axis];
    }
    return absl::OkStatus();
  };
}

// SparseConcat, but for the order of the entries.
absl::StatusOr<Kernel> Append(OpBuilder& op) {
  const int parts = op.input_count() / 3;
  if (parts == 0) return Invalid("there is nothing to join");
  int64_t total = 0;
  for (int part = 0; part < parts; ++part) {
    RETURN_IF_ERROR(ExpectSparseOperand(op, part, parts));
    if (op.shape(part)[1] != op.shape(0)[1]) return Invalid("the tensors differ in rank");
    total += op.shape(part)[0];
  }
  const int rank = static_cast<int>(op.shape(0)[1]);
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(op.Int("concat_dim"), rank));
  op.Output(0, {total, rank});
  op.Output(1, {total});
  op.Output(2, {rank});
  return [=, elements = Rows(op.dtype(parts))](const Call& call) {
    Shape joined(std::span(call.in<int64_t>(2 * parts), rank));
    joined[axis] = 0;
    int64_t place = 0;
    for (int part = 0; part < parts; ++part) {
      const Shape shape(std::span(call.in<int64_t>(2 * parts + part), rank));
      const int64_t offset = std::exchange(joined[axis], shape[axis]);
      if (shape != joined || shape[axis] < 0 ||
          __builtin_add_overflow(offset, shape[axis], &joined[axis]))
        return Invalid("tensor ", part, ", of ", shape, ", does not fit the others along axis ",
                       axis);
      for (int64_t i = 0; i < call.shape(part)[0]; ++i, ++place) {
        int64_t* const index = call.out<int64_t>(0) + place * rank;
        std::copy_n(call.in<int64_t>(part) + i * rank, rank, index);
        index[axis] = kAdd(index[axis], offset);
        elements.Copy(call.in(parts + part), i, call.out(1), place);
      }
    }
    std::ranges::copy(joined, call.out<int64_t>(2));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> SparseConcat(OpBuilder& op) {
  Expansion e;
  std::vector<Expansion::Ref> inputs(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) inputs[i] = Expansion::Input(i);
  const auto all = e.Op("_SparseAppend", std::move(inputs), *op.request().attrs);
  const auto sorted = e.Op("SparseReorder", {all, all.Output(1), all.Output(2)});
  return op.Expand(std::move(e), {sorted, sorted.Output(1), all.Output(2)});
}

constexpr std::string_view kConcat =
    "indices: N * int64, values: N * T, shapes: N * int64 -> output_indices: int64, "
    "output_values: T, output_shape: int64; N: i, concat_dim: i";

constexpr OpDef kOps[] = {
    {"SparseSlice",
     "indices: int64, values: T, shape: int64, start: int64, size: int64 -> output_indices: int64, "
     "output_values: T, output_shape: int64",
     SparseSlice},
    {"SparseSplit",
     "split_dim: int64, indices: int64, values: T, shape: int64 -> "
     "output_indices: num_split * int64, output_values: num_split * T, "
     "output_shape: num_split * int64; num_split: i",
     SparseSplit},
    {"SparseConcat", kConcat, SparseConcat},
    {"_SparseAppend", kConcat, Append},
};

}  // namespace

OpTable SparseLayoutOps() { return kOps; }

}  // namespace runnel::internal

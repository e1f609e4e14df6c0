// Arithmetic on sparse tensors. One op groups the entries by their indices, and the dense ops on
// segments do the rest, so nothing here is compiled for each type.

#include <algorithm>
#include <numeric>

#include "kernels/op.h"
#include "kernels/sparse/operand.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;

enum GroupOutput { kGroupOfEntry, kGroupCount, kGroupIndices, kGroupShape };

// Entries whose indices differ only along `axes` are a group, and groups are in row-major order.
absl::StatusOr<Kernel> Group(OpBuilder& op) {
  const int64_t count = op.shape(0)[0];
  const int rank = static_cast<int>(op.shape(0)[1]);
  ASSIGN_OR_RETURN(const Dims axes, op.IntsOf(2));
  std::vector<bool> reduced(rank);
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, rank));
    reduced[axis] = true;
  }
  Dims kept;  // For each axis of the result, the input's, or -1 for a size of 1.
  for (int axis = 0; axis < rank; ++axis) {
    if (!reduced[axis] || op.Bool("keep_dims")) kept.push_back(reduced[axis] ? -1 : axis);
  }
  op.Output(kGroupOfEntry, {count});
  op.Output(kGroupCount, {});
  op.Dynamic(kGroupIndices);
  op.Output(kGroupShape, {std::ssize(kept)});
  op.Scratch(count * static_cast<int64_t>(sizeof(int64_t)));
  return [=](const Call& call) -> absl::Status {
    if (const Shape dense(std::span(call.in<int64_t>(1), rank)); std::ranges::min(dense) < 0)
      return Invalid("the dense shape ", dense, " is not valid");
    const auto index = [&](int64_t i, int64_t axis) {
      return axis < 0 ? 0 : call.in<int64_t>(0)[i * rank + axis];
    };
    const auto less = [&](int64_t a, int64_t b) {
      for (const int64_t axis : kept) {
        if (index(a, axis) != index(b, axis)) return index(a, axis) < index(b, axis);
      }
      return false;
    };
    const std::span order(call.scratch<int64_t>(), count);
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(order, less)) std::ranges::sort(order, less);
    int64_t* const group = call.out<int64_t>(kGroupOfEntry);
    int64_t& groups = *call.out<int64_t>(kGroupCount) = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (i == 0 || less(order[i - 1], order[i])) ++groups;
      group[order[i]] = groups - 1;
    }
    const int64_t width = std::ssize(kept);
    ASSIGN_OR_RETURN(int64_t* const indices,
                     call.Allocate<int64_t>(kGroupIndices, {groups, width}));
    for (int64_t k = 0; k < width; ++k) {
      call.out<int64_t>(kGroupShape)[k] = kept[k] < 0 ? 1 : call.in<int64_t>(1)[kept[k]];
      for (int64_t i = 0; i < count; ++i) indices[group[i] * width + k] = index(i, kept[k]);
    }
    return absl::OkStatus();
  };
}

Ref Fold(Expansion& e, std::string_view segment_op, Ref values, Ref groups) {
  return e.Op(segment_op, {values, groups, groups.Output(kGroupCount)});
}

Ref Pick(Expansion& e, Ref from, Ref places) { return e.Op("GatherV2", {from, places, e.Int(0)}); }

template <bool kMax>
absl::StatusOr<Kernel> Reduce(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  if (op.shape(3).rank() > 1)
    return Invalid("reduction_axes must be a vector but is ", op.shape(3));
  Expansion e;
  const auto in = Expansion::Input;
  const Ref groups =
      e.Op("_SparseGroups", {in(0), in(2), in(3)}, {{"keep_dims", op.Bool("keep_dims")}});
  const Ref values = Fold(e, kMax ? "UnsortedSegmentMax" : "UnsortedSegmentSum", in(1), groups);
  std::vector outputs = {groups.Output(kGroupIndices), values, groups.Output(kGroupShape)};
  if (op.output_count() == 1)
    outputs = {e.Op("SparseToDense", {outputs[0], outputs[2], values, e.Number(op.dtype(1), 0)})};
  return op.Expand(std::move(e), std::move(outputs));
}

absl::StatusOr<Kernel> Softmax(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  if (op.shape(0)[1] < 2) return Invalid("the sparse tensor must have rank 2 or more");
  Expansion e;
  const auto in = Expansion::Input;
  const Ref sorted = e.Op("SparseReorder", {in(0), in(1), in(2)});
  const Ref rows = e.Op("_SparseGroups", {sorted, in(2), e.Int(-1)});
  const auto of_row = [&](std::string_view fold, Ref x) {
    return Pick(e, Fold(e, fold, x, rows), rows);
  };
  const Ref x = sorted.Output(1);
  const Ref powers = e.Op("Exp", {e.Op("Sub", {x, of_row("UnsortedSegmentMax", x)})});
  const Ref result = e.Op("RealDiv", {powers, of_row("UnsortedSegmentSum", powers)});
  return op.Expand(std::move(e), {result});
}

// A sum of two entries is dropped if its magnitude is below the threshold.
absl::StatusOr<Kernel> Add(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  RETURN_IF_ERROR(ExpectSparseOperand(op, 3));
  RETURN_IF_ERROR(op.ExpectRank(6, "thresh", 0));
  ASSIGN_OR_RETURN(const Shape a, op.ShapeOf(2));
  ASSIGN_OR_RETURN(const Shape b, op.ShapeOf(5));
  if (a != b) return Invalid("the dense shapes differ: ", a, " and ", b);
  Expansion e;
  const auto in = Expansion::Input;
  const auto both = [&](int i) { return e.Op("ConcatV2", {in(i), in(3 + i), e.Int(0)}); };
  const Ref groups = e.Op("_SparseGroups", {both(0), in(2), e.Ints({})});
  const Ref sums = Fold(e, "UnsortedSegmentSum", both(1), groups);
  const Ref terms = Fold(e, "UnsortedSegmentSum", e.Op("OnesLike", {groups}), groups);
  const Ref size =
      e.Op("ComplexAbs", {e.Cast(sums, DType::kComplex128)}, {{"Tout", DType::kFloat64}});
  const Ref keep =
      e.Op("LogicalOr", {e.Op("Equal", {terms, e.Int(1)}),
                         e.Op("GreaterEqual", {size, e.Cast(in(6), DType::kFloat64)})});
  const Ref places = e.Op("Reshape", {e.Op("Where", {keep}), e.Ints(Dims{-1})});
  std::vector outputs = {Pick(e, groups.Output(kGroupIndices), places), Pick(e, sums, places),
                         in(2)};
  return op.Expand(std::move(e), std::move(outputs));
}

absl::StatusOr<Kernel> AddToDense(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  ASSIGN_OR_RETURN(const Shape a, op.ShapeOf(2));
  if (a != op.shape(3)) return Invalid("the shapes differ: a is ", a, ", b is ", op.shape(3));
  Expansion e;
  const auto in = Expansion::Input;
  const Ref sum = op.shape(1).size() == 0 ? e.Op("Identity", {in(3)})
                                          : e.Op("TensorScatterAdd", {in(3), in(0), in(1)});
  return op.Expand(std::move(e), {sum});
}

// Each entry meets the element of a dense tensor that broadcasts to its place.
absl::StatusOr<Kernel> WithDense(OpBuilder& op, std::string_view function) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  ASSIGN_OR_RETURN(const Shape sparse, op.ShapeOf(2));
  const Shape& given = op.shape(3);
  if (const absl::StatusOr<Shape> both = Broadcast(sparse, given); !both.ok() || *both != sparse)
    return Invalid("dense, of ", given, ", does not broadcast to the sparse tensor's ", sparse);
  Shape dense = given;
  while (dense.rank() < sparse.rank()) dense.Insert(0, 1);
  // Along an axis that is broadcast, a valid index becomes 0, and any other stays invalid.
  Dims divisors;
  for (int axis = 0; axis < dense.rank(); ++axis)
    divisors.push_back(dense[axis] == 1 ? std::max<int64_t>(sparse[axis], 1) : 1);
  Expansion e;
  const auto in = Expansion::Input;
  const Ref others =
      e.Op("GatherNd", {e.Reshape(in(3), dense), e.Op("FloorDiv", {in(0), e.Ints(divisors)})});
  const Ref result = e.Op(function, {in(1), others});
  return op.Expand(std::move(e), {result});
}

constexpr std::string_view kReduce =
    "input_indices: int64, input_values: T, input_shape: int64, reduction_axes: int32 -> output: "
    "T; "
    "T: number, keep_dims: b = false";
constexpr std::string_view kReduceToSparse =
    "input_indices: int64, input_values: T, input_shape: int64, reduction_axes: int32 -> "
    "output_indices: int64, output_values: T, output_shape: int64; T: number, keep_dims: b = false";
constexpr std::string_view kWithDense =
    "sp_indices: int64, sp_values: T, sp_shape: int64, dense: T -> output: T; T: number";

constexpr OpDef kOps[] = {
    {"_SparseGroups",
     "indices: int64, shape: int64, axes: index -> group: int64, count: int64, "
     "group_indices: int64, group_shape: int64; keep_dims: b = false",
     Group},
    {"SparseReduceSum", kReduce, Reduce<false>},
    {"SparseReduceMax", kReduce, Reduce<true>},
    {"SparseReduceSumSparse", kReduceToSparse, Reduce<false>},
    {"SparseReduceMaxSparse", kReduceToSparse, Reduce<true>},
    {"SparseSoftmax", "sp_indices: int64, sp_values: T, sp_shape: int64 -> output: T; T: float",
     Softmax, kWidenHalves},
    {"SparseAdd",
     "a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, b_shape: "
     "int64, "
     "thresh: real -> sum_indices: int64, sum_values: T, sum_shape: int64; T: number",
     Add},
    {"SparseTensorDenseAdd",
     "a_indices: Tindices, a_values: T, a_shape: Tindices, b: T -> output: T; T: number, "
     "Tindices: index",
     AddToDense},
    {"SparseDenseCwiseAdd", kWithDense, [](OpBuilder& op) { return WithDense(op, "AddV2"); }},
    {"SparseDenseCwiseMul", kWithDense, [](OpBuilder& op) { return WithDense(op, "Mul"); }},
    {"SparseDenseCwiseDiv", kWithDense, [](OpBuilder& op) { return WithDense(op, "Div"); }},
};

}  // namespace

OpTable SparseArithmeticOps() { return kOps; }

}  // namespace runnel::internal

// Sparse tensors, each of which is a matrix of indices, a vector of values and a dense shape.

#include <algorithm>
#include <numeric>

#include "core/limits.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Inputs 0, 1 and 2 are a sparse tensor.
absl::Status ExpectSparse(const OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "indices", 2));
  if (op.shape(1) != Shape{op.shape(0)[0]} || op.shape(2) != Shape{op.shape(0)[1]}) {
    return Invalid("indices of shape ", op.shape(0), " do not fit values of shape ", op.shape(1),
                   " and a dense shape of shape ", op.shape(2));
  }
  return absl::OkStatus();
}

// The row-major position in `shape` of entry `i`.
absl::StatusOr<int64_t> Flatten(Indices indices, int64_t i, const Shape& shape) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t index = indices[i * shape.rank() + axis];
    if (!InRange(index, shape[axis]))
      return Invalid("indices[", i, "] has ", index, " for axis ", axis, " of ", shape);
    position = position * shape[axis] + index;
  }
  return position;
}

absl::StatusOr<Kernel> SparseToDense(OpBuilder& op) {
  const Shape& indices = op.shape(0);
  const int64_t count = indices.rank() > 0 ? indices[0] : 1;
  const int64_t rank = indices.rank() > 1 ? indices[1] : 1;
  if (indices.rank() > 2 || op.shape(1) != Shape{rank})
    return Invalid("sparse_indices is ", indices, " but output_shape is ", op.shape(1));
  const bool shared = op.shape(2).rank() == 0;
  if (!shared && op.shape(2) != Shape{count})
    return Invalid("sparse_values is ", op.shape(2), " for ", count, " indices");
  RETURN_IF_ERROR(op.ExpectRank(3, "default_value", 0));
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(1));
  op.Output(0, shape);
  return [=, elements = Rows(op.dtype(2)),
          validate = op.Bool("validate_indices")](const Call& call) -> absl::Status {
    elements.Fill(call.in(3), call.out(0), 0, shape.size());
    int64_t previous = -1;
    for (int64_t i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(const int64_t position, Flatten(call.indices(0), i, shape));
      if (validate && position <= previous)
        return Invalid("indices[", i, "] is ", position == previous ? "repeated" : "out of order");
      elements.Copy(call.in(2), shared ? 0 : i, call.out(0), position);
      previous = position;
    }
    return absl::OkStatus();
  };
}

// The number of elements of a dense shape, which may be far above the limit for a tensor.
absl::StatusOr<int64_t> DenseSize(const Shape& shape) {
  int64_t size = 1;
  int64_t bound = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bound, std::max<int64_t>(extent, 1), &bound))
      return Invalid("the dense shape ", shape, " is not valid");
    size *= extent;
  }
  return size;
}

absl::StatusOr<Kernel> SparseReshape(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input_indices", 2));
  RETURN_IF_ERROR(op.ExpectRank(2, "new_shape", 1));
  const int64_t count = op.shape(0)[0];
  const int64_t from_rank = op.shape(0)[1];
  const int64_t to_rank = op.shape(2)[0];
  if (op.shape(1) != Shape{from_rank})
    return Invalid("input_indices is ", op.shape(0), " but input_shape is ", op.shape(1));
  if (std::max(from_rank, to_rank) > kMaxRank)
    return PastLimit("a rank is above the limit of ", kMaxRank);
  op.Output(0, {count, to_rank});
  op.Output(1, {to_rank});
  return [=](const Call& call) -> absl::Status {
    const Shape from(std::span(call.in<int64_t>(1), from_rank));
    const Shape asked(std::span(call.in<int64_t>(2), to_rank));
    Shape to = asked;
    const auto open = static_cast<int>(std::ranges::find(asked, -1) - asked.begin());
    if (open < to_rank) to[open] = 1;
    ASSIGN_OR_RETURN(const int64_t size, DenseSize(from));
    ASSIGN_OR_RETURN(const int64_t known, DenseSize(to));
    if (open < to_rank && known != 0) to[open] = size / known;
    if (to.size() != size || (open < to_rank && known == 0))
      return Invalid("cannot reshape ", from, " to ", asked);
    std::ranges::copy(to, call.out<int64_t>(1));
    for (int64_t i = 0; i < count && to_rank > 0; ++i) {
      ASSIGN_OR_RETURN(int64_t position, Flatten(call.indices(0), i, from));
      for (int axis = to.rank() - 1; axis >= 0; --axis) {
        call.out<int64_t>(0)[i * to_rank + axis] = position % to[axis];
        position /= to[axis];
      }
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> SparseReorder(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparse(op));
  const int64_t count = op.shape(0)[0];
  op.Output(0, op.shape(0));
  op.Output(1, op.shape(1));
  op.Scratch(count * static_cast<int64_t>(sizeof(int64_t)));
  return [count, tuples = Rows(DType::kInt64, op.shape(0)[1]),
          elements = Rows(op.dtype(1))](const Call& call) {
    const std::span order(call.scratch<int64_t>(), count);
    const auto tuple = [&](int64_t i) {
      return std::span(call.in<int64_t>(0) + i * tuples.width(), tuples.width());
    };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      return std::ranges::lexicographical_compare(tuple(a), tuple(b));
    });
    for (int64_t i = 0; i < count; ++i) {
      tuples.Copy(call.in(0), order[i], call.out(0), i);
      elements.Copy(call.in(1), order[i], call.out(1), i);
    }
  };
}

// Groups the entries by row, in their order, and gives each empty row one at its first column.
absl::StatusOr<Kernel> SparseFillEmptyRows(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparse(op));
  RETURN_IF_ERROR(op.ExpectRank(3, "default_value", 0));
  const int64_t count = op.shape(0)[0];
  const int64_t rank = op.shape(0)[1];
  if (rank == 0) return Invalid("the dense shape must not be empty");
  for (const int i : {0, 1, 2}) op.Dynamic(i);
  op.Output(3, {count});
  return [=, tuples = Rows(DType::kInt64, rank),
          elements = Rows(op.dtype(1))](const Call& call) -> absl::Status {
    const int64_t rows = *call.in<int64_t>(2);
    const auto row_of = [&](int64_t i) { return call.in<int64_t>(0)[i * rank]; };
    ASSIGN_OR_RETURN(const Value cursors, Value::Zeros(DType::kInt64, {rows}, call.allocator()));
    const std::span next =
        cursors.elements<int64_t>();  // Each row's size, then its next free place.
    for (int64_t i = 0; i < count; ++i) {
      if (!InRange(row_of(i), rows)) return OutOfRange("indices", i, row_of(i), rows);
      ++next[row_of(i)];
    }
    const int64_t total = count + std::ranges::count(next, 0);
    ASSIGN_OR_RETURN(int64_t* const indices, call.Allocate<int64_t>(0, {total, rank}));
    ASSIGN_OR_RETURN(std::byte* const values, call.Allocate(1, {total}));
    ASSIGN_OR_RETURN(bool* const empty, call.Allocate<bool>(2, {rows}));
    for (int64_t row = 0, place = 0; row < rows; ++row) {
      empty[row] = next[row] == 0;
      if (empty[row]) {
        std::fill_n(indices + place * rank, rank, 0);
        indices[place * rank] = row;
        elements.Copy(call.in(3), 0, values, place);
      }
      place += std::max<int64_t>(std::exchange(next[row], place), 1);
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t place = call.out<int64_t>(3)[i] = next[row_of(i)]++;
      tuples.Copy(call.in(0), i, reinterpret_cast<std::byte*>(indices), place);
      elements.Copy(call.in(1), i, values, place);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> SparseTensorDenseMatMul(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparse(op));
  RETURN_IF_ERROR(op.ExpectRank(3, "b", 2));
  const bool adjoint_a = op.Bool("adjoint_a");
  if (op.Bool("adjoint_b")) {
    Expansion e;
    const auto b = e.Op("ConjugateTranspose", {Expansion::Input(3), e.Ints(Dims{1, 0})});
    const auto product =
        e.Op(op.op_name(), {Expansion::Input(0), Expansion::Input(1), Expansion::Input(2), b},
             {{"adjoint_a", adjoint_a}});
    return op.Expand(std::move(e), {product});
  }
  ASSIGN_OR_RETURN(const Shape a, op.ShapeOf(2));
  const Shape& b = op.shape(3);
  const int row_axis = adjoint_a ? 1 : 0;
  if (a.rank() != 2 || a[1 - row_axis] != b[0])
    return Invalid("inner sizes differ: a is ", a, adjoint_a ? " transposed" : "", ", b is ", b);
  op.Output(0, {a[row_axis], b[1]});
  return Dispatch(kFloats + kComplexes + Types<int32_t>(), op.dtype(1),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [=, count = op.shape(0)[0], m = a[row_axis], k = b[0],
                            n = b[1]](const Call& call) {
                      std::fill_n(call.out<T>(0), m * n, T{0});
                      for (int64_t i = 0; i < count; ++i) {
                        const int64_t row = call.indices(0)[2 * i + row_axis];
                        const int64_t inner = call.indices(0)[2 * i + 1 - row_axis];
                        if (!InRange(row, m)) return OutOfRange("a_indices", i, row, m);
                        if (!InRange(inner, k)) return OutOfRange("a_indices", i, inner, k);
                        const T x = adjoint_a ? kConjugate(call.in<T>(1)[i]) : call.in<T>(1)[i];
                        const T* const y = call.in<T>(3) + inner * n;
                        T* const z = call.out<T>(0) + row * n;
                        for (int64_t j = 0; j < n; ++j) z[j] = kAdd(z[j], kMultiply(x, y[j]));
                      }
                      return absl::OkStatus();
                    };
                  });
}

constexpr OpDef kOps[] = {
    {"SparseToDense",
     "sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T -> "
     "dense: T; Tindices: index, validate_indices: b = true",
     SparseToDense},
    {"SparseReshape",
     "input_indices: int64, input_shape: int64, new_shape: int64 -> output_indices: int64, "
     "output_shape: int64",
     SparseReshape},
    {"SparseReorder",
     "input_indices: int64, input_values: T, input_shape: int64 -> output_indices: int64, "
     "output_values: T",
     SparseReorder},
    {"SparseFillEmptyRows",
     "indices: int64, values: T, dense_shape: int64, default_value: T -> output_indices: int64, "
     "output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
     SparseFillEmptyRows},
    {"SparseTensorDenseMatMul",
     "a_indices: index, a_values: T, a_shape: int64, b: T -> product: T; adjoint_a: b = false, "
     "adjoint_b: b = false",
     SparseTensorDenseMatMul, kWidenHalves},
};

}  // namespace

OpTable SparseOps() { return kOps; }

}  // namespace runnel::internal

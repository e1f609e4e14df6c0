// Counting the values of each row of a ragged or a sparse tensor. Those past the last bin are
// dropped.

#include <algorithm>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"
#include "kernels/sparse/operand.h"

namespace runnel::internal {
namespace {

// The row of value `i`, which is asked for in rising order, given that of the one before.
using RowFinder = int64_t (*)(const Call& call, int64_t i, int64_t previous);

// Input 1 holds the values, and the last two the size and the weights.
absl::StatusOr<Kernel> Count(OpBuilder& op, const Shape& batch, RowFinder row_of) {
  const int weights = op.input_count() - 1;
  RETURN_IF_ERROR(op.ExpectRank(weights - 1, "size", 0));
  ASSIGN_OR_RETURN(const int64_t bins, op.IntOf(weights - 1));
  const bool weighted = op.shape(weights).size() != 0;
  if (weighted && op.shape(weights) != op.shape(1))
    return Invalid("weights are ", op.shape(weights), " but must be empty or ", op.shape(1));
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), batch + Shape{bins}));
  op.Output(0, batch + Shape{bins});
  return Dispatch(kFloats + kIndices, op.dtype(weights), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=, rows = batch.size(), count = op.shape(1).size(),
            binary = op.Bool("binary_output")](const Call& call) {
      std::fill_n(call.out<T>(0), rows * bins, T{0});
      for (int64_t i = 0, row = 0; i < count; ++i) {
        row = row_of(call, i, row);
        if (!InRange(row, rows)) return Invalid("value ", i, " is in none of the ", rows, " rows");
        const int64_t bin = call.indices(1)[i];
        if (bin < 0) return Invalid("value ", i, " is ", bin, " but must not be negative");
        if (bin >= bins) continue;
        T& total = call.out<T>(0)[row * bins + bin];
        total = binary ? T{1} : kAdd(total, weighted ? call.in<T>(weights)[i] : T{1});
      }
      return absl::OkStatus();
    };
  });
}

absl::StatusOr<Kernel> RaggedBincount(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "splits", 1));
  if (op.shape(0)[0] == 0) return Invalid("splits must not be empty");
  const RowFinder row_of = [](const Call& call, int64_t i, int64_t row) {
    while (i >= call.in<int64_t>(0)[row + 1]) ++row;
    return row;
  };
  ASSIGN_OR_RETURN(const Kernel count, Count(op, {op.shape(0)[0] - 1}, row_of));
  // With no rows there is nothing to write, so the kernel would not run to check this.
  if (op.shape(0)[0] == 1) {
    ASSIGN_OR_RETURN(const int64_t only, op.IntOf(0));
    if (only != 0 || op.shape(1).size() != 0)
      return Invalid("splits of no rows must be [0], with no values");
  }
  return [count, values = op.shape(1).size()](const Call& call) {
    const std::span splits(call.in<int64_t>(0), call.shape(0)[0]);
    if (splits.front() != 0 || splits.back() != values)
      return Invalid("splits must run from 0 to ", values);
    return count(call);
  };
}

absl::StatusOr<Kernel> SparseBincount(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSparseOperand(op, 0));
  ASSIGN_OR_RETURN(const Shape dense, op.ShapeOf(2));
  if (std::ranges::min(dense) < 0) return Invalid("the dense shape ", dense, " is not valid");
  if (dense.rank() == 1)
    return Count(op, {}, [](const Call&, int64_t, int64_t row) { return row; });
  return Count(op, {dense[0]}, [](const Call& call, int64_t i, int64_t) {
    return call.in<int64_t>(0)[i * call.shape(0)[1]];
  });
}

constexpr OpDef kOps[] = {
    {"RaggedBincount",
     "splits: int64, values: Tidx, size: Tidx, weights: T -> output: T; Tidx: index, "
     "T: index|float32|float64, binary_output: b = false",
     RaggedBincount},
    {"SparseBincount",
     "indices: int64, values: Tidx, dense_shape: int64, size: Tidx, weights: T -> output: T; "
     "Tidx: index, T: index|float32|float64, binary_output: b = false",
     SparseBincount},
};

}  // namespace

OpTable BincountOps() { return kOps; }

}  // namespace runnel::internal

// Ragged tensors: flat values, and for each ragged dimension a partition of its items into rows.

#include <algorithm>
#include <vector>

#include "core/limits.h"
#include "kernels/engine/index_output.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Row `r` holds items [splits[r], splits[r + 1]).
using Splits = std::vector<int64_t>;

// Inputs [0, levels) as splits, outermost first, of the rows of input `levels`.
absl::StatusOr<std::vector<Splits>> ReadNestedSplits(const Call& call, int levels) {
  std::vector<Splits> nested(levels);
  int64_t items = call.shape(levels)[0];
  for (int level = levels - 1; level >= 0; --level) {
    Splits& splits = nested[level];
    splits.resize(call.shape(level).size());
    for (int64_t i = 0; i < std::ssize(splits); ++i) splits[i] = call.indices(level)[i];
    if (splits.empty() || splits.front() != 0 || splits.back() != items ||
        !std::ranges::is_sorted(splits)) {
      return Invalid("splits ", level, " must rise from 0 to ", items);
    }
    items = std::ssize(splits) - 1;
  }
  return nested;
}

absl::Status ExpectNestedSplits(const OpBuilder& op, int levels) {
  if (levels < 1 || levels >= kMaxRank)
    return Invalid("the ragged rank is ", levels, " but must be in [1, ", kMaxRank, ")");
  for (int level = 0; level < levels; ++level) RETURN_IF_ERROR(op.ExpectRank(level, "splits", 1));
  return op.ExpectMinRank(levels, "values", 1);
}

absl::StatusOr<Kernel> RaggedGather(OpBuilder& op) {
  const int levels = op.input_count() - 2;
  RETURN_IF_ERROR(ExpectNestedSplits(op, levels));
  const Shape& indices = op.shape(levels + 1);
  if (op.output_count() != levels + indices.rank() || indices.rank() == 0) {
    return Invalid("indices of shape ", indices, " cannot give a ragged rank of ",
                   op.output_count() - 1);
  }
  for (int i = 0; i < op.output_count(); ++i) op.Dynamic(i);
  const Shape slice = op.shape(levels).Sub(1);
  return [=, split_type = op.output_dtype(0),
          rows = Rows(op.dtype(levels), slice.size())](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Splits> nested, ReadNestedSplits(call, levels));
    int output = 0;
    const auto emit_splits = [&](int64_t count,
                                 absl::FunctionRef<int64_t(int64_t)> length) -> absl::Status {
      ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(output++, {count + 1}));
      IndexOutput(split_type, out).Set(0, 0);
      for (int64_t i = 0, end = 0; i < count; ++i)
        IndexOutput(split_type, out).Set(i + 1, end += length(i));
      return absl::OkStatus();
    };
    for (int axis = 1; axis < indices.rank(); ++axis) {
      RETURN_IF_ERROR(emit_splits(indices.size(0, axis), [&](int64_t) { return indices[axis]; }));
    }
    std::vector<int64_t> picks(indices.size());
    for (int64_t i = 0, size = std::ssize(nested[0]) - 1; i < std::ssize(picks); ++i) {
      picks[i] = call.indices(levels + 1)[i];
      if (!InRange(picks[i], size)) return OutOfRange("indices", i, picks[i], size);
    }
    for (const Splits& splits : nested) {
      RETURN_IF_ERROR(emit_splits(
          std::ssize(picks), [&](int64_t i) { return splits[picks[i] + 1] - splits[picks[i]]; }));
      for (const int64_t row : std::exchange(picks, {})) {
        for (int64_t item = splits[row]; item < splits[row + 1]; ++item) picks.push_back(item);
      }
    }
    ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(output, Shape{std::ssize(picks)} + slice));
    for (int64_t i = 0; i < std::ssize(picks); ++i) rows.Copy(call.in(levels), picks[i], out, i);
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> RaggedTensorToSparse(OpBuilder& op) {
  const int levels = op.input_count() - 1;
  RETURN_IF_ERROR(ExpectNestedSplits(op, levels));
  const Shape& values = op.shape(levels);
  const int rank = levels + values.rank();
  op.Output(0, {values.size(), rank});
  op.Alias(1, levels, {values.size()});
  op.Output(2, {rank});
  return [=](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Splits> nested, ReadNestedSplits(call, levels));
    int64_t* const dense = call.out<int64_t>(2);
    dense[0] = std::ssize(nested[0]) - 1;
    std::ranges::copy(values.Sub(1), dense + levels + 1);
    for (int level = 0; level < levels; ++level) {
      dense[level + 1] = 0;
      for (size_t r = 1; r < nested[level].size(); ++r)
        dense[level + 1] = std::max(dense[level + 1], nested[level][r] - nested[level][r - 1]);
    }
    Dims rows(levels, 0);  // The current row at each level.
    for (int64_t i = 0, size = values.size(); i < size; ++i) {
      int64_t* const index = call.out<int64_t>(0) + i * rank;
      int64_t item = i;
      for (int axis = rank - 1; axis > levels; --axis) {
        index[axis] = item % dense[axis];
        item /= dense[axis];
      }
      for (int level = levels - 1; level >= 0; --level) {
        while (nested[level][rows[level] + 1] <= item) ++rows[level];
        index[level + 1] = item - nested[level][rows[level]];
        item = rows[level];
      }
      index[0] = item;
    }
    return absl::OkStatus();
  };
}

// A partition as splits, or as the row of each item.
class Partition {
 public:
  Partition(const Call& call, int input, bool is_splits)
      : numbers_(call.indices(input)), size_(call.shape(input).size()), is_splits_(is_splits) {}

  // Checks that it has `rows` rows, and returns the number of items.
  absl::StatusOr<int64_t> Check(int64_t rows) const {
    for (int64_t i = 0; i < size_; ++i) {
      if (numbers_[i] < (i == 0 ? 0 : numbers_[i - 1]))
        return Invalid("a row partition must rise from 0, but has ", numbers_[i], " at ", i);
    }
    if (is_splits_ ? size_ - 1 != rows || size_ == 0 || numbers_[0] != 0
                   : size_ > 0 && numbers_[size_ - 1] >= rows) {
      return Invalid("a row partition does not fit the ", rows, " rows above it");
    }
    return is_splits_ ? numbers_[size_ - 1] : size_;
  }

  // Calls `visit(row, length)` in order, for at least the rows that are not empty.
  void ForEachRow(absl::FunctionRef<void(int64_t, int64_t)> visit) const {
    if (is_splits_) {
      for (int64_t row = 0; row + 1 < size_; ++row) visit(row, numbers_[row + 1] - numbers_[row]);
      return;
    }
    for (int64_t begin = 0, end = 0; begin < size_; begin = end) {
      while (end < size_ && numbers_[end] == numbers_[begin]) ++end;
      visit(numbers_[begin], end - begin);
    }
  }

 private:
  Indices numbers_;
  int64_t size_;
  bool is_splits_;
};

class RaggedToDense {
 public:
  static absl::StatusOr<Kernel> Prepare(OpBuilder& op) {
    RaggedToDense kernel;
    std::span<const std::string> types = op.attr("row_partition_types").strings;
    if (types.empty() || std::ssize(types) != op.input_count() - kFirstPartition ||
        types.size() > kMaxRank) {
      return Invalid("there are ", types.size(), " partition types for ",
                     op.input_count() - kFirstPartition, " partitions");
    }
    kernel.has_row_count_ = types[0] == "FIRST_DIM_SIZE";
    if (kernel.has_row_count_)
      RETURN_IF_ERROR(op.ExpectRank(kFirstPartition, "the number of rows", 0));
    for (size_t i = kernel.has_row_count_ ? 1 : 0; i < types.size(); ++i) {
      if (types[i] != "ROW_SPLITS" && (types[i] != "VALUE_ROWIDS" || i == 0))
        return Invalid("partition ", i, " cannot be of type \"", types[i], "\"");
      RETURN_IF_ERROR(op.ExpectRank(kFirstPartition + static_cast<int>(i), "a row partition", 1));
      kernel.is_splits_.push_back(types[i] == "ROW_SPLITS");
    }
    RETURN_IF_ERROR(op.ExpectMinRank(1, "values", 1));
    const Shape slice = op.shape(1).Sub(1);
    const int outer_rank = static_cast<int>(kernel.is_splits_.size()) + 1;
    kernel.outer_ = Shape(Dims(outer_rank, -1));
    if (op.shape(0).rank() != 0) {
      ASSIGN_OR_RETURN(const Shape asked, op.ShapeOf(0));
      if (asked.rank() < outer_rank || !Matches(asked.Sub(outer_rank), slice)) {
        return Invalid("shape ", asked, " does not fit ", outer_rank - 1, " partitions of values ",
                       op.shape(1));
      }
      kernel.outer_ = asked.Sub(0, outer_rank);
    } else {
      ASSIGN_OR_RETURN(const Dims unknown, op.IntsOf(0));
      if (unknown[0] != -1) return Invalid("a scalar shape must be -1 but is ", unknown[0]);
    }
    if (op.shape(2).size() != 1 && op.shape(2) != slice) return WithFullDefault(op, slice);
    op.Dynamic(0);
    return kernel;
  }

  absl::Status operator()(const Call& call) const {
    const Value values = call.Input(1);
    const int first = kFirstPartition + (has_row_count_ ? 1 : 0);
    int64_t items =
        has_row_count_ ? call.indices(kFirstPartition)[0] : call.shape(first).size() - 1;
    Shape outer = outer_;
    if (outer[0] < 0) outer[0] = items;
    std::vector<Partition> partitions;
    for (int level = 0; level < std::ssize(is_splits_); ++level) {
      const Partition& partition = partitions.emplace_back(call, first + level, is_splits_[level]);
      ASSIGN_OR_RETURN(items, partition.Check(items));
      int64_t longest = 0;
      partition.ForEachRow([&](int64_t, int64_t length) { longest = std::max(longest, length); });
      if (outer[level + 1] < 0) outer[level + 1] = longest;
    }
    if (partitions.empty() || items != values.shape()[0])
      return Invalid("the partitions hold ", items, " items but values is ", values.shape());
    const Shape slice = values.shape().Sub(1);
    ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(0, outer + slice));
    if (outer.size() == 0 || slice.size() == 0) return absl::OkStatus();

    const Rows rows(values.dtype(), slice.size());
    if (call.shape(2).size() == 1) {
      rows.Fill(call.in(2), out, 0, outer.size());
    } else {
      for (int64_t i = 0, count = outer.size(); i < count; ++i) rows.Copy(call.in(2), 0, out, i);
    }
    const std::vector<int64_t> places = Place(partitions, outer);
    for (int64_t i = 0; i < items; ++i) {
      if (places[i] >= 0) rows.Copy(values.data(), i, out, places[i]);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int kFirstPartition = 3;

  static Kernel WithFullDefault(OpBuilder& op, const Shape& slice) {
    Expansion e;
    std::vector<Expansion::Ref> inputs(op.input_count());
    for (int i = 0; i < op.input_count(); ++i) inputs[i] = Expansion::Input(i);
    inputs[2] = e.Op("BroadcastTo", {inputs[2], e.Ints(slice.dims())});
    const auto dense = e.Op(op.op_name(), std::move(inputs),
                            {{"row_partition_types", op.attr("row_partition_types")}});
    return op.Expand(std::move(e), {dense});
  }

  // The position in `outer` of each innermost item, or -1 for one that is cut off.
  static std::vector<int64_t> Place(std::span<const Partition> partitions, const Shape& outer) {
    std::vector<int64_t> places;
    for (int level = 0; level < std::ssize(partitions); ++level) {
      const std::vector<int64_t> above = std::exchange(places, {});
      const int64_t width = outer[level + 1];
      partitions[level].ForEachRow([&](int64_t row, int64_t length) {
        const int64_t parent = level > 0 ? above[row] : row < outer[0] ? row : -1;
        for (int64_t i = 0; i < length; ++i)
          places.push_back(parent >= 0 && i < width ? parent * width + i : -1);
      });
    }
    return places;
  }

  bool has_row_count_ = false;
  std::vector<bool> is_splits_;  // For each ragged dimension.
  Shape outer_;  // The sizes asked for, up to the last ragged one; -1 fits the data.
};

constexpr OpDef kOps[] = {
    {"RaggedGather",
     "params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, params_dense_values: Tvalues, "
     "indices: index -> output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, "
     "output_dense_values: Tvalues; Tsplits: index = int64, OUTPUT_RAGGED_RANK: i",
     RaggedGather},
    {"RaggedTensorToSparse",
     "rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T -> sparse_indices: int64, "
     "sparse_values: T, sparse_dense_shape: int64; Tsplits: index = int64",
     RaggedTensorToSparse},
    {"RaggedTensorToTensor",
     "shape: index, values: T, default_value: T, "
     "row_partition_tensors: num_row_partition_tensors * Tindex -> result: T; Tindex: index, "
     "row_partition_types: list(s)",
     RaggedToDense::Prepare},
};

}  // namespace

OpTable RaggedOps() { return kOps; }

}  // namespace runnel::internal

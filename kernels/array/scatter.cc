// Writing slices by index.

#include <algorithm>
#include <optional>

#include "kernels/array/index_tuples.h"
#include "kernels/engine/combiner.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

void AppendStrings(const std::byte* from, std::byte* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    reinterpret_cast<std::string*>(to)[i] += reinterpret_cast<const std::string*>(from)[i];
  }
}

// Folds the updates into an output of `shape`, or with no `how` assigns them. They follow the input
// `indices`. If that is input 1, the output starts as input 0; otherwise as zeros.
absl::StatusOr<Kernel> Scatter(OpBuilder& op, const Shape& shape, int indices,
                               std::optional<Combine> how) {
  const int updates = indices + 1;
  const DType dtype = op.dtype(updates);
  RETURN_IF_ERROR(CheckShape(dtype, shape));
  if (shape.rank() == 0) return Invalid("cannot scatter into a scalar");
  // A vector of indices holds tuples of one.
  const Shape& given = op.shape(indices);
  ASSIGN_OR_RETURN(const IndexTuples tuples,
                   IndexTuples::Read(op, given.rank() == 1 ? Shape{given[0], 1} : given, shape));
  if (op.shape(updates) != tuples.SlicesShape()) {
    return Invalid("updates are ", op.shape(updates), " but indices ", given, " into ", shape,
                   " need ", tuples.SlicesShape());
  }
  if (shape.size() == 0 && op.shape(updates).size() != 0)
    return Invalid("cannot scatter into the empty shape ", shape);
  Combiner combiner = {};
  if (how == Combine::kAdd && dtype == DType::kString) {
    combiner.each = AppendStrings;
  } else if (how) {
    ASSIGN_OR_RETURN(combiner, Combiner::For(*how, dtype));
  }
  op.Output(0, shape, indices == 1 && !IsBoxed(dtype) ? MayOverwrite(0) : 0);
  return [=, fold = combiner.each, rows = Rows(dtype, tuples.slice_size()),
          size = shape.size()](const Call& call) {
    std::byte* const out = call.out(0);
    if (indices == 0) {
      ZeroElements(dtype, out, size);
    } else if (call.in(0) != out) {
      CopyElements(dtype, call.in(0), out, size);
    }
    for (int64_t i = 0; i < tuples.count(); ++i) {
      const int64_t row = tuples.Locate(call.indices(indices), i);
      if (row < 0) {
        RETURN_IF_ERROR(tuples.Missed(call.indices(indices), i));
      } else if (fold != nullptr) {
        fold(rows.At(call.in(updates), i), rows.At(out, row), rows.width());
      } else {
        rows.Copy(call.in(updates), i, out, row);
      }
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> ScatterNd(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(2, "shape", 1));
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(2));
  return Scatter(op, shape, 0, Combine::kAdd);
}

template <Combine how>
absl::StatusOr<Kernel> TensorScatter(OpBuilder& op) {
  return Scatter(op, op.shape(0), 1, how);
}

absl::StatusOr<Kernel> TensorScatterUpdate(OpBuilder& op) {
  return Scatter(op, op.shape(0), 1, std::nullopt);
}

// The last write to a row wins, and rows that no index names are zero.
absl::StatusOr<Kernel> DynamicStitch(OpBuilder& op) {
  const int parts = op.input_count() / 2;
  if (parts == 0) return Invalid("there is nothing to stitch");
  const Shape slice = op.shape(parts).Sub(std::min(op.shape(0).rank(), op.shape(parts).rank()));
  Dims counts;
  bool constant = true;
  for (int p = 0; p < parts; ++p) {
    if (op.shape(parts + p) != op.shape(p) + slice) {
      return Invalid("data[", p, "] is ", op.shape(parts + p), " but its indices are ", op.shape(p),
                     " and a slice is ", slice);
    }
    counts.push_back(op.shape(p).size());
    constant = constant && op.constant(p) != nullptr;
  }
  const auto shape_for =
      [counts, slice](absl::FunctionRef<const int32_t*(int)> indices) -> absl::StatusOr<Shape> {
    int64_t length = 0;
    for (int p = 0; p < std::ssize(counts); ++p) {
      for (const int64_t index : std::span(indices(p), counts[p])) {
        if (index < 0) return Invalid("indices[", p, "] has the negative index ", index);
        length = std::max(length, index + 1);
      }
    }
    return Shape{length} + slice;
  };
  // Gradients of reductions stitch shapes together, which must then be known ahead of the Run.
  std::optional<Shape> known;
  if (constant) {
    ASSIGN_OR_RETURN(known, shape_for([&](int p) { return op.constant(p)->data<int32_t>(); }));
    op.Output(0, *known);
  } else {
    op.Dynamic(0);
  }
  return [=, rows = Rows(op.output_dtype(0), slice.size())](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Shape shape,
                     known ? *known : shape_for([&](int p) { return call.in<int32_t>(p); }));
    ASSIGN_OR_RETURN(std::byte* const out, known ? call.out(0) : call.Allocate(0, shape));
    ZeroElements(rows.dtype(), out, shape.size());
    for (int p = 0; p < parts; ++p) {
      for (int64_t i = 0; i < counts[p]; ++i)
        rows.Copy(call.in(parts + p), i, out, call.in<int32_t>(p)[i]);
    }
    return absl::OkStatus();
  };
}

constexpr std::string_view kTensorScatter =
    "tensor: T, indices: index, updates: T -> output: T; bad_indices_policy: s = ''";
constexpr std::string_view kStitch = "indices: N * int32, data: N * T -> merged: T";

constexpr OpDef kOps[] = {
    {"ScatterNd",
     "indices: Tindices, updates: T, shape: Tindices -> output: T; Tindices: index, "
     "bad_indices_policy: s = ''",
     ScatterNd},
    {"TensorScatterUpdate", kTensorScatter, TensorScatterUpdate},
    {"TensorScatterAdd", kTensorScatter, TensorScatter<Combine::kAdd>},
    {"TensorScatterSub", kTensorScatter, TensorScatter<Combine::kSubtract>},
    {"TensorScatterMin", kTensorScatter, TensorScatter<Combine::kMin>},
    {"TensorScatterMax", kTensorScatter, TensorScatter<Combine::kMax>},
    {"DynamicStitch", kStitch, DynamicStitch},
    {"ParallelDynamicStitch", kStitch, DynamicStitch},
};

}  // namespace

OpTable ScatterOps() { return kOps; }

}  // namespace runnel::internal

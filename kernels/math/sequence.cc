// Evenly spaced numbers.

#include <cmath>
#include <limits>

#include "core/limits.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/engine/index_output.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// How many of start, start + delta, ... come before `limit`. Saturates.
template <class T>
absl::StatusOr<int64_t> CountSteps(T start, T limit, T delta) {
  if (delta == 0) return Invalid("delta must not be 0");
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](int64_t a, int64_t b) {
      return static_cast<uint64_t>(kSubtract(std::max(a, b), std::min(a, b)));
    };
    const uint64_t whole = (distance(start, limit) - 1) / distance(delta, 0);
    return static_cast<int64_t>(std::min<uint64_t>(whole, kMaxTensorBytes)) + 1;
  } else {
    const T count = std::ceil(std::abs((limit - start) / delta));
    return count <= kMaxTensorBytes ? static_cast<int64_t>(count) : kMaxTensorBytes;
  }
}

template <class T>
void WriteSteps(T start, T delta, int64_t count, T* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = kAdd(start, kMultiply(static_cast<T>(i), delta));
}

absl::StatusOr<Kernel> Range(OpBuilder& op) {
  return Dispatch(kFloats + kIndices, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    std::array<T, 3> inputs;
    for (int i = 0; i < 3; ++i) {
      if (op.shape(i).size() != 1 || op.shape(i).rank() > 1)
        return Invalid("input ", i, " must be a scalar but is ", op.shape(i));
      ASSIGN_OR_RETURN(const Value value, op.ValueOf(i));
      inputs[i] = *value.data<T>();
    }
    const auto [start, limit, delta] = inputs;
    ASSIGN_OR_RETURN(const int64_t count, CountSteps(start, limit, delta));
    if (count == 0 && start != limit && (delta > 0) != (limit > start)) {
      return Invalid("steps of ", delta, " from ", start, " lead away from ", limit);
    }
    op.Output(0, {count});
    return [inputs, count](const Call& call) {
      WriteSteps(inputs[0], inputs[2], count, call.out<T>(0));
    };
  });
}

absl::StatusOr<Kernel> RaggedRange(OpBuilder& op) {
  std::optional<int64_t> length;
  std::array<int64_t, 3> step = {};  // 0 for a scalar, which stands for every row.
  for (int i = 0; i < 3; ++i) {
    const Shape& shape = op.shape(i);
    if (shape.rank() == 0) continue;
    if (shape != Shape{length.value_or(shape[0])}) {
      return Invalid("starts, limits and deltas must be scalars or vectors of one size, but are ",
                     op.shape(0), ", ", op.shape(1), " and ", op.shape(2));
    }
    length = shape[0];
    step[i] = 1;
  }
  const int64_t rows = length.value_or(1);
  op.Output(0, {rows + 1});
  op.Dynamic(1);
  return Dispatch(kFloats + kIndices, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=, split_type = op.output_dtype(0)](const Call& call) -> absl::Status {
      const auto at = [&](int input, int64_t row) { return call.in<T>(input)[row * step[input]]; };
      int64_t total = 0;
      IndexOutput(split_type, call.out(0)).Set(0, 0);
      for (int64_t r = 0; r < rows; ++r) {
        ASSIGN_OR_RETURN(const int64_t count, CountSteps(at(0, r), at(1, r), at(2, r)));
        total = SaturatingAdd(total, count);
        IndexOutput(split_type, call.out(0)).Set(r + 1, total);
      }
      if (split_type == DType::kInt32 && total > std::numeric_limits<int32_t>::max()) {
        return Invalid(total, " values are too many for int32 splits");
      }
      ASSIGN_OR_RETURN(T* const values, call.Allocate<T>(1, {total}));
      const Indices splits(split_type, call.out(0));
      for (int64_t r = 0; r < rows; ++r)
        WriteSteps(at(0, r), at(2, r), splits[r + 1] - splits[r], values + splits[r]);
      return absl::OkStatus();
    };
  });
}

absl::StatusOr<Kernel> LinSpace(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "start", 0));
  RETURN_IF_ERROR(op.ExpectRank(1, "stop", 0));
  RETURN_IF_ERROR(op.ExpectRank(2, "num", 0));
  ASSIGN_OR_RETURN(const int64_t count, op.IntOf(2));
  if (count <= 0) return Invalid("num is ", count, " but must be positive");
  op.Output(0, {count});
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [count](const Call& call) {
      const T start = *call.in<T>(0);
      const T stop = *call.in<T>(1);
      T* const out = call.out<T>(0);
      if (count > 1) WriteSteps(start, (stop - start) / static_cast<T>(count - 1), count, out);
      out[count - 1] = stop;
      out[0] = start;
    };
  });
}

constexpr OpDef kOps[] = {
    {"Range", "start: Tidx, limit: Tidx, delta: Tidx -> output: Tidx; Tidx: float|index", Range,
     kWidenHalves},
    {"RaggedRange",
     "starts: T, limits: T, deltas: T -> rt_nested_splits: Tsplits, rt_dense_values: T; "
     "T: float|index, Tsplits: index = int64",
     RaggedRange, kWidenHalves},
    {"LinSpace", "start: T, stop: T, num: index -> output: T; T: float", LinSpace, kWidenHalves},
};

}  // namespace

OpTable SequenceOps() { return kOps; }

}  // namespace runnel::internal

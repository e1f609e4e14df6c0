// Ranking elements, and finding their places among sorted ones.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/index_output.h"
#include "kernels/engine/rows.h"
#include "kernels/math/order_key.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// A heap of the best so far beats partitioning while it holds under about this share of a row.
constexpr int64_t kHeapShare = 16;

// The result is always sorted, which also serves a caller that asks for any order.
absl::StatusOr<Kernel> KeepLargest(OpBuilder& op, int64_t k) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 1));
  Shape shape = op.shape(0);
  const int64_t rows = shape.outer();
  const int64_t length = shape.back();
  if (k < 0 || k > length)
    return Invalid("k is ", k, " but must be in [0, ", length, "] for ", shape);
  shape[shape.rank() - 1] = k;
  op.Output(0, shape);
  op.Output(1, shape);
  if (shape.size() == 0) return Kernel();
  op.Scratch(2 * length * op.threads() * static_cast<int64_t>(sizeof(int64_t)));
  const double row_cost = 3 * static_cast<double>(length) + 50 * static_cast<double>(k);
  op.ParallelCost(row_cost * static_cast<double>(rows));
  return [=, elements = Rows(op.dtype(0)), index_type = op.output_dtype(1)](const Call& call) {
    call.ParallelForLanes(rows, row_cost, [&](int64_t begin, int64_t end, int lane) {
      uint64_t* const keys = call.scratch<uint64_t>() + 2 * length * lane;
      uint64_t* const order = keys + length;
      const auto before = [keys](uint64_t a, uint64_t b) {
        return keys[a] > keys[b] || (keys[a] == keys[b] && a < b);
      };
      const IndexOutput indices(index_type, call.out(1));
      for (int64_t r = begin; r < end; ++r) {
        const std::byte* const row = elements.At(call.in(0), r * length);
        OrderKeys(elements.dtype(), row, length, keys);
        std::iota(order, order + length, 0);
        if (k * kHeapShare < length) {
          std::partial_sort(order, order + k, order + length, before);
        } else {
          std::nth_element(order, order + k, order + length, before);
          std::sort(order, order + k, before);
        }
        for (int64_t i = 0; i < k; ++i) {
          elements.Copy(row, static_cast<int64_t>(order[i]), call.out(0), r * k + i);
          indices.Set(r * k + i, static_cast<int64_t>(order[i]));
        }
      }
    });
  };
}

absl::StatusOr<Kernel> TopK(OpBuilder& op) { return KeepLargest(op, op.Int("k")); }

absl::StatusOr<Kernel> TopKV2(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "k", 0));
  ASSIGN_OR_RETURN(const int64_t k, op.IntOf(1));
  return KeepLargest(op, k);
}

// A target is in the top k if fewer than k classes beat it, and no prediction is infinite or NaN.
absl::StatusOr<Kernel> InTopK(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "predictions", 2));
  const int64_t rows = op.shape(0)[0];
  const int64_t classes = op.shape(0)[1];
  if (op.shape(1) != Shape{rows})
    return Invalid("targets are ", op.shape(1), " for predictions of ", op.shape(0));
  const bool k_is_input = op.input_count() == 3;
  if (k_is_input) RETURN_IF_ERROR(op.ExpectRank(2, "k", 0));
  op.Output(0, {rows});
  return [=, fixed_k = k_is_input ? 0 : op.Int("k")](const Call& call) {
    const int64_t k = k_is_input ? call.indices(2)[0] : fixed_k;
    for (int64_t r = 0; r < rows; ++r) {
      const std::span row(call.in<float>(0) + r * classes, classes);
      const int64_t target = call.indices(1)[r];
      call.out<bool>(0)[r] =
          InRange(target, classes) &&
          std::ranges::all_of(row, [](float x) { return std::isfinite(x); }) &&
          std::ranges::count_if(row, [&](float x) { return x > row[target]; }) < k;
    }
  };
}

// The first position in [0, count) that is not `before`, or `count`. Unlike the standard searches,
// it is defined for data that is not sorted.
template <class Before>
int64_t Bisect(int64_t count, Before before) {
  int64_t first = 0;
  while (count > 0) {
    const int64_t half = count / 2;
    const bool right = before(first + half);
    first += right ? half + 1 : 0;
    count = right ? count - half - 1 : half;
  }
  return first;
}

template <bool kUpper>
absl::StatusOr<Kernel> Bound(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "sorted_inputs", 2));
  RETURN_IF_ERROR(op.ExpectRank(1, "values", 2));
  const int64_t rows = op.shape(0)[0];
  if (op.shape(1)[0] != rows)
    return Invalid("sorted_inputs is ", op.shape(0), " but values is ", op.shape(1));
  op.Output(0, op.shape(1));
  return Dispatch(kFloats + kIndices + Types<uint32_t, uint64_t>(), op.dtype(0),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [rows, length = op.shape(0)[1], count = op.shape(1)[1],
                            index_type = op.output_dtype(0)](const Call& call) {
                      const IndexOutput out(index_type, call.out(0));
                      for (int64_t r = 0; r < rows; ++r) {
                        const T* const sorted = call.in<T>(0) + r * length;
                        for (int64_t i = r * count; i < (r + 1) * count; ++i) {
                          const T x = call.in<T>(1)[i];
                          out.Set(i, Bisect(length, [&](int64_t k) {
                                    return kUpper ? !(x < sorted[k]) : sorted[k] < x;
                                  }));
                        }
                      }
                    };
                  });
}

absl::StatusOr<Kernel> Bucketize(OpBuilder& op) {
  const std::vector<float>& boundaries = op.attr("boundaries").floats;
  if (!std::ranges::is_sorted(boundaries)) return Invalid("boundaries must be sorted");
  op.Output(0, op.shape(0));
  return Dispatch(kFloats + kIndices, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [boundaries, size = op.shape(0).size()](const Call& call) {
      for (int64_t i = 0; i < size; ++i) {
        const T x = call.in<T>(0)[i];
        call.out<int32_t>(0)[i] = static_cast<int32_t>(
            Bisect(std::ssize(boundaries), [&](int64_t k) { return !(x < boundaries[k]); }));
      }
    };
  });
}

constexpr std::string_view kBound =
    "sorted_inputs: T, values: T -> output: out_type; T: real, out_type: index = int32";

constexpr OpDef kOps[] = {
    {"TopK", "input: T -> values: T, indices: int32; T: real, k: i", TopK},
    {"TopKV2",
     "input: T, k: index -> values: T, indices: index_type; T: real, "
     "index_type: index|int16 = int32",
     TopKV2},
    {"InTopK", "predictions: float32, targets: index -> precision: bool; k: i", InTopK},
    {"InTopKV2", "predictions: float32, targets: T, k: T -> precision: bool; T: index", InTopK},
    {"LowerBound", kBound, Bound<false>, kWidenHalves | kWidenSmallIntegers},
    {"UpperBound", kBound, Bound<true>, kWidenHalves | kWidenSmallIntegers},
    {"Bucketize", "input: T -> output: int32; T: float32|float64|index, boundaries: list(f)",
     Bucketize},
};

}  // namespace

OpTable SearchOps() { return kOps; }

}  // namespace runnel::internal

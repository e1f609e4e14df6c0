// Ops that combine a variable, or slices of it, with new values: in place, and atomically.

#include <algorithm>
#include <type_traits>

#include "kernels/array/index_tuples.h"
#include "kernels/engine/rows.h"
#include "kernels/state/resource.h"
#include "kernels/state/variable.h"

namespace runnel::internal {
namespace {

enum class Update { kReplace, kAdd, kSub, kMul, kDiv, kMin, kMax };

// Integers wrap, and an integer `b` is no zero divisor.
template <Update kHow, class T>
T Combine(T a, T b) {
  if constexpr (std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>) {
    return T(Combine<kHow>(static_cast<float>(a), static_cast<float>(b)));
  } else if constexpr (kHow == Update::kMin) {
    return std::min(a, b);
  } else if constexpr (kHow == Update::kMax) {
    return std::max(a, b);
  } else if constexpr (kHow == Update::kDiv) {
    const bool negates = std::is_integral_v<T> && std::is_signed_v<T> && b == T(-1);
    return negates ? Combine<Update::kSub>(T(0), a) : static_cast<T>(a / b);
  } else {
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if constexpr (kHow == Update::kAdd) return static_cast<T>(Wide(a) + Wide(b));
    if constexpr (kHow == Update::kSub) return static_cast<T>(Wide(a) - Wide(b));
    return static_cast<T>(Wide(a) * Wide(b));
  }
}

// Combines `count` elements of `from` into `to`.
using Combiner = absl::Status (*)(DType dtype, const void* from, void* to, int64_t count);

template <Update kHow, class T>
absl::Status CombineAll(DType /*dtype*/, const void* from, void* to, int64_t count) {
  const T* updates = static_cast<const T*>(from);
  if constexpr (kHow == Update::kDiv && std::is_integral_v<T>) {
    if (std::count(updates, updates + count, 0) > 0) return Invalid("integer division by zero");
  }
  T* values = static_cast<T*>(to);
  for (int64_t i = 0; i < count; ++i) values[i] = Combine<kHow>(values[i], updates[i]);
  return absl::OkStatus();
}

template <Update kHow>
absl::StatusOr<Combiner> CombinerFor(DType dtype) {
  const auto pick = []<class T>() -> absl::StatusOr<Combiner> { return &CombineAll<kHow, T>; };
  if constexpr (kHow == Update::kReplace) {
    return +[](DType type, const void* from, void* to, int64_t count) {
      CopyElements(type, from, to, count);
      return absl::OkStatus();
    };
  } else if constexpr (kHow == Update::kMin || kHow == Update::kMax) {
    return Dispatch(kFloats + kHalves + kIntegers, dtype, pick);
  } else {
    return Dispatch(kFloats + kHalves + kIntegers + kComplexes, dtype, pick);
  }
}

// A kernel that calls `change` on the elements of the variable at input 0, which are of `dtype`.
absl::StatusOr<Kernel> Updating(OpBuilder& op, DType dtype, Variable::Extent extent,
                                std::function<absl::Status(const Call&, const Value&)> change) {
  if (op.output_count() > 0) op.Alias(0, 0, op.shape(0));
  return WithResource<Variable>(op, [=](const Call& call, Variable& variable) {
    if (variable.dtype() != dtype) {
      return Invalid("variable \"", variable.name(), "\" is ", variable.dtype(),
                     " but the update is ", dtype);
    }
    return variable.Update(extent, call.allocator(),
                           [&](const Value& value) { return change(call, value); });
  });
}

absl::StatusOr<Kernel> UpdateWhole(OpBuilder& op, Combiner combine) {
  return Updating(op, op.dtype(1), Variable::Extent::kWhole,
                  [combine, shape = op.shape(1)](const Call& call, const Value& value) {
                    if (value.shape() != shape) {
                      return Invalid("the variable is ", value.shape(), " but the update is ",
                                     shape);
                    }
                    return combine(value.dtype(), call.in(1), value.data(), value.size());
                  });
}

// Input 1 holds a `batch` of positions, each with an index into the first `depth` dimensions.
// Input 2 holds a slice for each, or if `may_broadcast`, perhaps one element for all. A position
// outside the variable is an error before anything is written, unless `skips_misses`.
absl::StatusOr<Kernel> UpdateSlices(OpBuilder& op, Combiner combine, const Shape& batch,
                                    int64_t depth, bool may_broadcast, bool skips_misses) {
  const Shape& updates = op.shape(2);
  const bool broadcast = may_broadcast && updates.rank() == 0;
  return Updating(
      op, op.dtype(2), Variable::Extent::kRows,
      [=](const Call& call, const Value& value) -> absl::Status {
        const Shape& shape = value.shape();
        if (depth > shape.rank()) return Invalid("cannot index ", depth, " dimensions of ", shape);
        const Shape slice = shape.Sub(static_cast<int>(depth));
        if (!broadcast && updates != batch + slice) {
          return Invalid("updates must be ", batch + slice, " but are ", updates);
        }
        const Indices indices = call.indices(1);
        const auto misses = [&](int64_t i, int axis) {
          return !InRange(indices[i * depth + axis], shape[axis]);
        };
        for (int64_t i = 0; !skips_misses && depth > 0 && i < batch.size(); ++i) {
          for (int axis = 0; axis < depth; ++axis) {
            if (!misses(i, axis)) continue;
            return Invalid("index ", indices[i * depth + axis],
                           " is out of range for a variable of shape ", shape);
          }
        }
        const DType dtype = value.dtype();
        const int64_t bytes = slice.size() * static_cast<int64_t>(SizeOf(dtype));
        for (int64_t i = 0; bytes > 0 && i < batch.size(); ++i) {
          int64_t position = 0;
          for (int axis = 0; axis < depth && position >= 0; ++axis) {
            position = misses(i, axis) ? -1 : position * shape[axis] + indices[i * depth + axis];
          }
          if (position < 0) continue;
          std::byte* to = value.data() + position * bytes;
          if (!broadcast) RETURN_IF_ERROR(combine(dtype, call.in(2) + i * bytes, to, slice.size()));
          for (int64_t k = 0; broadcast && k < slice.size(); ++k) {
            RETURN_IF_ERROR(combine(dtype, call.in(2), to + k * SizeOf(dtype), 1));
          }
        }
        return absl::OkStatus();
      });
}

template <Update kHow>
absl::StatusOr<Kernel> Assign(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Combiner combine, CombinerFor<kHow>(op.dtype(1)));
  return UpdateWhole(op, combine);
}

template <Update kHow>
absl::StatusOr<Kernel> Scatter(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Combiner combine, CombinerFor<kHow>(op.dtype(2)));
  return UpdateSlices(op, combine, op.shape(1), 1, /*may_broadcast=*/true, /*skips_misses=*/false);
}

template <Update kHow>
absl::StatusOr<Kernel> ScatterNd(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Combiner combine, CombinerFor<kHow>(op.dtype(2)));
  RETURN_IF_ERROR(op.ExpectMinRank(1, "indices", 1));
  const Shape& indices = op.shape(1);
  ASSIGN_OR_RETURN(const bool skips_misses, IgnoresBadIndices(op));
  // A vector of indices holds tuples of one.
  const Shape tuples = indices.rank() == 1 ? Shape{indices[0], 1} : indices;
  return UpdateSlices(op, combine, tuples.Sub(0, tuples.rank() - 1), tuples.back(),
                      /*may_broadcast=*/false, skips_misses);
}

constexpr std::string_view kAssign = "resource: resource, value: number ->";
constexpr std::string_view kRefAssign = "ref: resource, value: number -> output_ref: resource";
constexpr std::string_view kScatter = "resource: resource, indices: index, updates: any ->";
constexpr std::string_view kRefScatter =
    "ref: resource, indices: index, updates: any -> output_ref: resource";
constexpr std::string_view kScatterNd =
    "resource: resource, indices: index, updates: any ->; bad_indices_policy: s = ''";
constexpr std::string_view kRefScatterNd =
    "ref: resource, indices: index, updates: any -> output_ref: resource; "
    "bad_indices_policy: s = ''";
constexpr uint32_t kRefEffect = kHasEffect | kRefOutput;

constexpr OpDef kOps[] = {
    {"AssignAddVariableOp", kAssign, Assign<Update::kAdd>, kHasEffect},
    {"AssignSubVariableOp", kAssign, Assign<Update::kSub>, kHasEffect},
    {"AssignAdd", kRefAssign, Assign<Update::kAdd>, kRefEffect},
    {"AssignSub", kRefAssign, Assign<Update::kSub>, kRefEffect},
    {"ResourceScatterUpdate", kScatter, Scatter<Update::kReplace>, kHasEffect},
    {"ResourceScatterAdd", kScatter, Scatter<Update::kAdd>, kHasEffect},
    {"ResourceScatterSub", kScatter, Scatter<Update::kSub>, kHasEffect},
    {"ResourceScatterMul", kScatter, Scatter<Update::kMul>, kHasEffect},
    {"ResourceScatterDiv", kScatter, Scatter<Update::kDiv>, kHasEffect},
    {"ResourceScatterMin", kScatter, Scatter<Update::kMin>, kHasEffect},
    {"ResourceScatterMax", kScatter, Scatter<Update::kMax>, kHasEffect},
    {"ResourceScatterNdUpdate", kScatterNd, ScatterNd<Update::kReplace>, kHasEffect},
    {"ResourceScatterNdAdd", kScatterNd, ScatterNd<Update::kAdd>, kHasEffect},
    {"ResourceScatterNdSub", kScatterNd, ScatterNd<Update::kSub>, kHasEffect},
    {"ResourceScatterNdMin", kScatterNd, ScatterNd<Update::kMin>, kHasEffect},
    {"ResourceScatterNdMax", kScatterNd, ScatterNd<Update::kMax>, kHasEffect},
    {"ScatterUpdate", kRefScatter, Scatter<Update::kReplace>, kRefEffect},
    {"ScatterAdd", kRefScatter, Scatter<Update::kAdd>, kRefEffect},
    {"ScatterSub", kRefScatter, Scatter<Update::kSub>, kRefEffect},
    {"ScatterMul", kRefScatter, Scatter<Update::kMul>, kRefEffect},
    {"ScatterDiv", kRefScatter, Scatter<Update::kDiv>, kRefEffect},
    {"ScatterMin", kRefScatter, Scatter<Update::kMin>, kRefEffect},
    {"ScatterMax", kRefScatter, Scatter<Update::kMax>, kRefEffect},
    {"ScatterNdUpdate", kRefScatterNd, ScatterNd<Update::kReplace>, kRefEffect},
    {"ScatterNdAdd", kRefScatterNd, ScatterNd<Update::kAdd>, kRefEffect},
    {"ScatterNdSub", kRefScatterNd, ScatterNd<Update::kSub>, kRefEffect},
    {"ScatterNdMin", kRefScatterNd, ScatterNd<Update::kMin>, kRefEffect},
    {"ScatterNdMax", kRefScatterNd, ScatterNd<Update::kMax>, kRefEffect},
};

}  // namespace

OpTable UpdateOps() { return kOps; }

}  // namespace runnel::internal

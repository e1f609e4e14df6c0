// Reading slices by index.

#include <algorithm>

#include "kernels/array/index_tuples.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Params are [batch, outer, length, inner], indices [batch, picks], and the output
// [batch, outer, picks, inner].
absl::StatusOr<Kernel> GatherAlong(OpBuilder& op, int64_t given_axis, int64_t given_batch_dims) {
  const Shape& params = op.shape(0);
  const Shape& indices = op.shape(1);
  if (op.dtype(1) == DType::kInt16) {
    Expansion e;
    const auto gathered =
        e.Op("GatherV2",
             {Expansion::Input(0), e.Cast(Expansion::Input(1), DType::kInt32), e.Int(given_axis)},
             {{"batch_dims", given_batch_dims}});
    return op.Expand(std::move(e), {gathered});
  }
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given_axis, params.rank()));
  const int64_t canonical =
      given_batch_dims < 0 ? given_batch_dims + indices.rank() : given_batch_dims;
  const auto batch_dims = static_cast<int>(canonical);
  if (!InRange(canonical, std::min(axis, indices.rank()) + 1) ||
      params.Sub(0, batch_dims) != indices.Sub(0, batch_dims)) {
    return Invalid("batch_dims ", given_batch_dims, " does not fit axis ", axis, " of params ",
                   params, " and indices ", indices);
  }
  op.Output(0, params.Sub(0, axis) + indices.Sub(batch_dims) + params.Sub(axis + 1));

  const int64_t outer = params.size(batch_dims, axis);
  const int64_t length = params[axis];
  const int64_t picks = indices.size(batch_dims, indices.rank());
  const Rows rows(op.dtype(0), params.size(axis + 1, params.rank()));
  op.ParallelCost(rows.nanoseconds() * static_cast<double>(indices.size()) *
                  static_cast<double>(outer));
  return [=, count = indices.size()](const Call& call) {
    const Indices index = call.indices(1);
    for (int64_t i = 0; i < count; ++i) {
      if (!InRange(index[i], length)) return OutOfRange("indices", i, index[i], length);
    }
    call.ParallelFor(count * outer, rows.nanoseconds(), [&](int64_t begin, int64_t end) {
      // Copies, which the stores cannot alias, so they stay in registers.
      const auto [own_rows, own_index] = std::pair(rows, index);
      std::byte* const out = call.out(0);
      for (int64_t slab = begin / picks, row = begin; row < end; ++slab) {
        const std::byte* const from = rows.At(call.in(0), slab * length);
        const int64_t to_index = (slab / outer - slab) * picks;
        for (const int64_t stop = std::min(end, (slab + 1) * picks); row < stop; ++row)
          own_rows.Copy(from, own_index[row + to_index], out, row);
      }
    });
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Gather(OpBuilder& op) { return GatherAlong(op, 0, 0); }

absl::StatusOr<Kernel> GatherV2(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(2, "axis", 0));
  ASSIGN_OR_RETURN(const int64_t axis, op.IntOf(2));
  return GatherAlong(op, axis, op.Int("batch_dims"));
}

absl::StatusOr<Kernel> GatherNd(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "params", 1));
  ASSIGN_OR_RETURN(const IndexTuples tuples, IndexTuples::Read(op, op.shape(1), op.shape(0)));
  op.Output(0, tuples.SlicesShape());
  return [tuples, rows = Rows(op.dtype(0), tuples.slice_size())](const Call& call) {
    for (int64_t i = 0; i < tuples.count(); ++i) {
      if (const int64_t row = tuples.Locate(call.indices(1), i); row >= 0) {
        rows.Copy(call.in(0), row, call.out(0), i);
      } else {
        RETURN_IF_ERROR(tuples.Missed(call.indices(1), i));
        ZeroElements(rows.dtype(), rows.At(call.out(0), i), rows.width());
      }
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> DynamicPartition(OpBuilder& op) {
  const Shape& data = op.shape(0);
  const Shape& ids = op.shape(1);
  if (ids.rank() > data.rank() || data.Sub(0, ids.rank()) != ids) {
    return Invalid("data is ", data, ", which does not start with the shape of partitions, ", ids);
  }
  for (int i = 0; i < op.output_count(); ++i) op.Dynamic(i);
  const Shape slice = data.Sub(ids.rank());
  return [slice, rows = Rows(op.dtype(0), slice.size()), count = ids.size(),
          parts = op.output_count()](const Call& call) -> absl::Status {
    const int32_t* const id = call.in<int32_t>(1);
    Dims sizes(parts, 0);
    for (int64_t i = 0; i < count; ++i) {
      if (!InRange(id[i], parts)) return OutOfRange("partitions", i, id[i], parts);
      ++sizes[id[i]];
    }
    absl::InlinedVector<std::byte*, 4> outputs(parts);
    for (int p = 0; p < parts; ++p) {
      ASSIGN_OR_RETURN(outputs[p], call.Allocate(p, Shape{sizes[p]} + slice));
    }
    for (int64_t i = count - 1; i >= 0; --i)
      rows.Copy(call.in(0), i, outputs[id[i]], --sizes[id[i]]);
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Where(OpBuilder& op) {
  if (op.dtype(0) != DType::kBool) {
    Expansion e;
    const auto found = e.Op("Where", {e.Cast(Expansion::Input(0), DType::kBool)});
    return op.Expand(std::move(e), {found});
  }
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 1));
  op.Dynamic(0);
  return [shape = op.shape(0)](const Call& call) -> absl::Status {
    const std::span mask(call.in<bool>(0), shape.size());
    ASSIGN_OR_RETURN(int64_t* out,
                     call.Allocate<int64_t>(0, {std::ranges::count(mask, true), shape.rank()}));
    Dims position(shape.rank(), 0);
    auto last = mask.begin();
    for (auto at = last; (at = std::find(at, mask.end(), true)) != mask.end(); last = at++) {
      position.back() += at - last;
      for (int axis = shape.rank() - 1; position[axis] >= shape[axis]; --axis) {
        position[axis - 1] += position[axis] / shape[axis];
        position[axis] %= shape[axis];
      }
      for (const int64_t index : position) *out++ = index;
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"Gather", "params: Tparams, indices: index|int16 -> output: Tparams", Gather},
    {"GatherV2",
     "params: Tparams, indices: index|int16, axis: index -> output: Tparams; batch_dims: i = 0",
     GatherV2},
    {"GatherNd", "params: Tparams, indices: index -> output: Tparams; bad_indices_policy: s = ''",
     GatherNd},
    {"DynamicPartition",
     "data: T, partitions: int32 -> outputs: num_partitions * T; num_partitions: i",
     DynamicPartition},
    {"Where", "input: number|bool -> index: int64", Where},
};

}  // namespace

OpTable GatherOps() { return kOps; }

}  // namespace runnel::internal

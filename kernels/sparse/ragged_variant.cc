// Ragged tensors as elements of a variant tensor, which is how tf.map_fn takes their rows apart and
// stacks its results.

#include <algorithm>

#include "kernels/engine/index_output.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Splits = std::vector<int64_t>;

struct Ragged final : Object {
  std::vector<Splits> splits;  // Outermost first. Each rises from 0 to the rows of the next.
  Value values;

  int64_t rows() const { return splits.empty() ? values.shape()[0] : std::ssize(splits[0]) - 1; }

  // Row `i`, which has one level fewer and shares the values.
  Handle Row(int64_t i) const {
    auto row = std::make_shared<Ragged>();
    int64_t begin = splits[0][i];
    int64_t end = splits[0][i + 1];
    for (const Splits& level : std::span(splits).subspan(1)) {
      Splits& part = row->splits.emplace_back(level.begin() + begin, level.begin() + end + 1);
      begin = part.front();
      end = part.back();
      for (int64_t& split : part) split -= begin;
    }
    const Shape inner = values.shape().Sub(1);
    row->values = values.View(values.dtype(), Shape{end - begin} + inner,
                              begin * Rows(values.dtype(), inner.size()).bytes());
    return row;
  }
};

absl::StatusOr<std::shared_ptr<Ragged>> ReadRagged(const Call& call, int levels) {
  auto ragged = std::make_shared<Ragged>();
  for (int level = 0; level < levels; ++level) {
    Splits& splits = ragged->splits.emplace_back(call.shape(level)[0]);
    for (int64_t i = 0; i < std::ssize(splits); ++i) splits[i] = call.indices(level)[i];
    const int64_t below = call.shape(level + 1)[0] - (level + 1 < levels ? 1 : 0);
    if (splits.empty() || splits[0] != 0 || splits.back() != below ||
        !std::ranges::is_sorted(splits))
      return Invalid("the splits of level ", level, " must rise from 0 to ", below);
  }
  ASSIGN_OR_RETURN(ragged->values, call.Input(levels).Copy(call.allocator()));
  return ragged;
}

absl::StatusOr<Kernel> ToVariant(OpBuilder& op) {
  const int levels = op.input_count() - 1;
  const bool batched = op.Bool("batched_input");
  for (int level = 0; level < levels; ++level) RETURN_IF_ERROR(op.ExpectRank(level, "splits", 1));
  if (batched || levels > 0) RETURN_IF_ERROR(op.ExpectMinRank(levels, "rt_dense_values", 1));
  op.Output(0, batched ? Shape{op.shape(0)[0] - (levels > 0 ? 1 : 0)} : Shape());
  return [=](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<Ragged> whole, ReadRagged(call, levels));
    Handle* const out = call.out<Handle>(0);
    if (!batched) *out = whole;
    for (int64_t i = 0; batched && i < whole->rows(); ++i) {
      if (levels > 0) {
        out[i] = whole->Row(i);
        continue;
      }
      const Value& values = whole->values;
      const Shape inner = values.shape().Sub(1);
      auto row = std::make_shared<Ragged>();
      row->values =
          values.View(values.dtype(), inner, i * Rows(values.dtype(), inner.size()).bytes());
      out[i] = std::move(row);
    }
    return absl::OkStatus();
  };
}

// The parts, laid out as `outer`, as one tensor with `levels` of splits.
absl::StatusOr<Ragged> Stack(std::span<const Ragged* const> parts, const Shape& outer, int levels,
                             DType dtype, Allocator* allocator) {
  Ragged whole;
  whole.splits.assign(levels, {0});
  for (int axis = 0; axis + 1 < outer.rank() && axis < levels; ++axis) {
    const int64_t count = outer.size(0, axis + 1);
    // An empty tensor may have a vast size, so this asks whether the memory limit has room.
    RETURN_IF_ERROR(Value::Allocate(DType::kInt64, {count}, allocator).status());
    for (int64_t i = 1; i <= count; ++i) whole.splits[axis].push_back(i * outer[axis + 1]);
  }
  const int dropped = levels > 0 ? 1 : 0;  // With no splits, the parts are stacked and not joined.
  Shape shape = {0};
  for (const Ragged* const& part : parts) {
    const Shape& own = part->values.shape();
    if (own.rank() < dropped) return Invalid("an element's values are a scalar");
    if (&part == parts.data()) shape = shape + own.Sub(dropped);
    if (own.Sub(dropped) != shape.Sub(1))
      return Invalid("the elements differ in their inner shapes");
    shape[0] += levels > 0 ? own[0] : 1;
    if (levels == 0) continue;
    Splits& lengths = whole.splits[outer.rank() - 1];
    lengths.push_back(lengths.back() + part->rows());
    for (size_t level = 0; level < part->splits.size(); ++level) {
      Splits& all = whole.splits[outer.rank() + level];
      const int64_t offset = all.back();
      for (const int64_t split : std::span(part->splits[level]).subspan(1))
        all.push_back(offset + split);
    }
  }
  ASSIGN_OR_RETURN(whole.values, Value::Allocate(dtype, shape, allocator));
  std::byte* to = whole.values.data();
  for (const Ragged* const part : parts) {
    CopyElements(dtype, part->values.data(), to, part->values.size());
    to += part->values.bytes();
  }
  return whole;
}

absl::StatusOr<Kernel> FromVariant(OpBuilder& op) {
  const Shape& outer = op.shape(0);
  const int levels = op.output_count() - 1;
  const bool dense = levels == 0 && outer.rank() == 1;
  const int64_t inner = dense ? 0 : levels - outer.rank();
  const int64_t stated = op.Int("input_ragged_rank");
  if (inner < 0 || (stated != -1 && stated != inner)) {
    return Invalid("elements of ragged rank ", stated, " in a tensor of ", outer,
                   " cannot make a ragged rank of ", levels);
  }
  for (int i = 0; i <= levels; ++i) op.Dynamic(i);
  return [=, splits_type = op.output_dtype(0),
          dtype = op.output_dtype(levels)](const Call& call) -> absl::Status {
    std::vector<const Ragged*> parts;
    for (const Handle& handle : std::span(call.in<Handle>(0), outer.size())) {
      const auto* const part = dynamic_cast<const Ragged*>(handle.get());
      if (part == nullptr || part->values.dtype() != dtype || std::ssize(part->splits) != inner)
        return Invalid("element ", parts.size(), " is not a ", dtype, " tensor of ragged rank ",
                       inner);
      parts.push_back(part);
    }
    ASSIGN_OR_RETURN(
        const Ragged whole,
        outer.rank() == 0 ? *parts[0] : Stack(parts, outer, levels, dtype, call.allocator()));
    for (int level = 0; level < levels; ++level) {
      const Splits& splits = whole.splits[level];
      ASSIGN_OR_RETURN(std::byte* const to, call.Allocate(level, {std::ssize(splits)}));
      for (int64_t i = 0; i < std::ssize(splits); ++i)
        IndexOutput(splits_type, to).Set(i, splits[i]);
    }
    call.Set(levels, whole.values);
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"RaggedTensorToVariant",
     "rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: Tvalues -> encoded_ragged: "
     "variant; "
     "RAGGED_RANK: i, Tsplits: index = int64, Tvalues: number|bool|string, batched_input: b",
     ToVariant},
    {"RaggedTensorFromVariant",
     "encoded_ragged: variant -> output_nested_splits: output_ragged_rank * Tsplits, "
     "output_dense_values: Tvalues; input_ragged_rank: i, output_ragged_rank: i, "
     "Tsplits: index = int64, Tvalues: number|bool|string",
     FromVariant},
};

}  // namespace

OpTable RaggedVariantOps() { return kOps; }

}  // namespace runnel::internal

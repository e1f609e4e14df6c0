// Per-feature branches that do the same arithmetic, each with its own constants, become one op on
// all the features.
//
//   Concat(_Map(Split(x):0, a0), _Map(Split(x):1, a1), ...)   =>   _Map(x, [a0, a1, ...])

#include <algorithm>

#include "kernels/dense/map.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

const MapProgram& ProgramOf(const Node& map) { return *map.attr("program").As<MapProgram>(); }

// The branches of one Concat.
struct Branches {
  std::span<const Port> maps;
  const Shape& shape;  // Of each.
  int axis;

  // Operand `k` of all the branches as one tensor, if that takes no copying during a Run.
  std::optional<Port> Join(Builder& builder, size_t k) const {
    std::vector<Port> parts;
    for (const Port& map : maps) parts.push_back(map.node->inputs[k]);
    if (std::ranges::all_of(parts, IsNumber)) {
      if (shape[axis] * std::ssize(parts) > kMaxColumns) return std::nullopt;
      std::vector<float> values;
      for (const Port& part : parts)
        values.insert(values.end(), shape[axis], *part.constant()->data<float>());
      Shape joined(Dims(shape.rank(), 1));
      joined[axis] = std::ssize(values);
      return builder.Constant(Value::Of<float>(joined, values));
    }
    const Shape& first = *parts[0].sizes();
    const int own_axis = axis - (shape.rank() - first.rank());
    if (std::ranges::count(parts, parts[0]) == std::ssize(parts) &&
        (own_axis < 0 || first[own_axis] == 1))
      return parts[0];

    Node& split = *parts[0].node;
    if (!split.IsAnyOf({"Split", "SplitV"}) || split.types.size() != parts.size())
      return std::nullopt;
    for (int i = 0; i < std::ssize(parts); ++i) {
      if (parts[i] != split.output(i) || parts[i].sizes() != shape) return std::nullopt;
    }
    const Port whole = split.inputs[split.Is("Split") ? 1 : 0];
    return (*whole.sizes())[axis] == shape[axis] * std::ssize(parts) ? std::optional(whole)
                                                                     : std::nullopt;
  }
};

Port Merge(Rewriter& builder) {
  const Node& concat = builder.root();
  const std::span<const Port> maps = std::span(concat.inputs).first(concat.inputs.size() - 1);
  const std::optional<Dims> axis = ConstantInts(concat.inputs.back());
  if (!axis || maps.size() < 2 || !concat.types[0].sizes() || IsEmpty(*concat.types[0].sizes()))
    return {};
  const Node& first = *maps[0].node;
  for (const Port& map : maps) {
    if (!map.node->Is("_Map") || map.node->only_reader() == nullptr || !map.sizes() ||
        !std::ranges::all_of(map.node->inputs,
                             [](Port input) { return input.sizes().has_value(); }) ||
        map.type() != first.types[0] || map.node->inputs.size() != first.inputs.size() ||
        ProgramOf(*map.node) != ProgramOf(first)) {
      return {};
    }
  }
  const Shape& shape = *first.types[0].sizes();
  const absl::StatusOr<int> canonical = CanonicalAxis(axis->front(), shape.rank());
  if (!canonical.ok() || shape[*canonical] < 0) return {};
  const Branches branches{maps, shape, *canonical};
  std::vector<Port> inputs;
  Shape result;
  for (size_t k = 0; k < first.inputs.size(); ++k) {
    const std::optional<Port> joined = branches.Join(builder, k);
    if (!joined) return {};
    const absl::StatusOr<Shape> grown = Broadcast(result, *inputs.emplace_back(*joined).sizes());
    if (!grown.ok()) return {};
    result = *grown;
  }
  if (result != concat.types[0].sizes()) return {};
  builder.Label(absl::StrCat(first.label, "+", concat.label));
  return builder.AddLike(first, std::move(inputs));
}

}  // namespace

absl::Status MergeBranches(Graph& graph, Environment& environment) {
  return Rewrite(graph, environment,
                 Is("ConcatV2", {Is("_Map", {Pattern::Rest()}), Pattern::Rest()}), Merge);
}

}  // namespace runnel::internal

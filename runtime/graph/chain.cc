#include "runtime/graph/chain.h"

#include <algorithm>
#include <utility>

#include "kernels/dense/fusion.h"

namespace runnel::internal {
namespace {

// A stage that reads `previous`, if any, and whose other inputs are appended to `inputs`.
std::optional<Chain::Stage> StageOf(const Node& node, int axis, const Node* previous,
                                    std::vector<Port>& inputs) {
  const Shape& result = *node.types[0].shape;
  if (axis + 1 >= result.rank()) return std::nullopt;
  Chain::Stage stage{.node = &node};
  if (axis == 1 && node.IsAnyOf({"MaxPool", "Conv2D", "DepthwiseConv2dNative"})) {
    stage.window = WindowOf(node);
    if (!stage.window) return std::nullopt;
  }
  for (const Port& input : node.inputs) {
    const size_t i = stage.inputs.size();
    const Shape& shape = *input.shape();
    const bool lines_up =
        shape.rank() == result.rank() && shape.Sub(0, axis + 1) == result.Sub(0, axis + 1);
    const bool sliced = node.Is("_Map") ? lines_up : i != 1;
    const int outer = std::max(0, axis + 1 + shape.rank() - result.rank());
    if (node.Is("_Map") ? !sliced && shape.size(0, outer) != 1 : i == Fusion::kAddend && !lines_up)
      return std::nullopt;
    if (input.node != previous) {
      stage.inputs.push_back({static_cast<int>(inputs.size()), sliced});
      inputs.push_back(input);
    } else if (sliced) {
      stage.inputs.push_back({Chain::Input::kPrevious, true});
    } else {
      return std::nullopt;
    }
  }
  return stage;
}

}  // namespace

std::optional<Window> WindowOf(const Node& node) {
  const bool pool = node.Is("MaxPool");
  const std::vector<int64_t> sizes =
      pool ? node.attr("ksize").AsInts()
           : std::vector<int64_t>{1, (*node.inputs[1].shape())[0], (*node.inputs[1].shape())[1], 1};
  WindowSpec spec{.sizes = sizes,
                  .strides = node.attr("strides").AsInts(),
                  .padding = node.attr("padding").AsString(),
                  .explicit_paddings = node.attr("explicit_paddings").AsInts()};
  if (!pool) spec.dilations = node.attr("dilations").AsInts();
  const absl::StatusOr<Window> window = MakeWindow(*node.inputs[0].shape(), spec);
  if (!window.ok()) return std::nullopt;
  const WindowAxis& down = window->axes[0];
  if (std::max(down.pad_before, down.pad_after) > (down.size - 1) * down.dilation)
    return std::nullopt;
  return *window;
}

std::optional<Chain> Chain::Of(std::span<const Node* const> path, int axis) {
  Chain chain{.axis = axis};
  const Node* previous = nullptr;
  for (const Node* node : path) {
    std::optional<Stage> stage = StageOf(*node, axis, std::exchange(previous, node), chain.inputs);
    if (!stage || chain.inputs.size() > kMaxInputs) return std::nullopt;
    chain.stages.push_back(*std::move(stage));
  }
  return chain;
}

RowRange Chain::Stage::Reach(int i, RowRange rows) const {
  if (i != 0 || !window) return rows;
  const WindowAxis& down = window->axes[0];
  return {rows.first * down.stride - down.pad_before,
          (rows.count - 1) * down.stride + (down.size - 1) * down.dilation + 1};
}

RowRange Chain::Stage::Needs(int i, RowRange rows) const {
  if (i != 0 || !window) return rows;
  const auto [first, count] = Reach(i, rows);
  const int64_t top = std::max<int64_t>(first, 0);
  return {top, std::min(first + count, window->axes[0].input) - top};
}

std::vector<RowRange> Chain::RowsOf(int64_t slice) const {
  const int64_t first = shape()[axis] * slice / slices;
  std::vector<RowRange> rows(stages.size(), {first, shape()[axis] * (slice + 1) / slices - first});
  for (size_t index = stages.size() - 1; index > 0; --index) {
    const std::vector<Input>& reads = stages[index].inputs;
    const auto link = std::ranges::find(reads, Input::kPrevious, &Input::source);
    rows[index - 1] = stages[index].Needs(static_cast<int>(link - reads.begin()), rows[index]);
  }
  return rows;
}

}  // namespace runnel::internal

// Padding becomes part of the window op that reads it, and TensorFlow's way of writing a dilated
// convolution becomes one.
//
//   Conv2D(Pad(x))                                  =>   Conv2D(x, explicit_paddings)
//   MaxPool(Pad(Relu(x)))                           =>   MaxPool(Relu(x), explicit_paddings)
//   BatchToSpaceND(Conv2D(SpaceToBatchND(x)))       =>   _SpacedConv(x), which becomes a Conv2D
//   with
//                                                         dilations once its margins are known

#include <algorithm>

#include "kernels/dense/fusion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

constexpr int kRank = 4;

bool AllOnes(const std::vector<int64_t>& values) {
  return std::ranges::count(values, 1) == std::ssize(values);
}

// Before and after, for the height and then the width, if `port` pads nothing else.
std::optional<Dims> SpatialPads(Port port) {
  const std::optional<Dims> pads = ConstantInts(port);
  if (!pads || port.shape() != Shape{kRank, 2}) return std::nullopt;
  for (int i = 0; i < std::ssize(*pads); ++i) {
    const bool spatial = i >= 2 && i < 6;
    if ((*pads)[i] < 0 || (*pads)[i] > (spatial ? INT32_MAX : 0)) return std::nullopt;
  }
  return Dims(pads->begin() + 2, pads->begin() + 6);
}

void ReadPadded(Node& node, const Node& padder, const Dims& pads) {
  node.inputs[0] = padder.inputs[0];
  node.attrs.Set("padding", "EXPLICIT");
  node.attrs.Set("explicit_paddings",
                 std::vector<int64_t>{0, 0, pads[0], pads[1], pads[2], pads[3], 0, 0});
  node.label = absl::StrCat(padder.label, "+", node.label);
}

bool IsNonNegative(const Node& node) {
  return IsAnyOf(node, {"Relu", "Relu6"}) ||
         (IsTunedConvolution(node) && Fusion::Of(node.attr("fusion")).low >= 0);
}

// A maximum ignores padding, which is as good as zeros if each window holds a number that is not
// negative.
bool PadsLikeZeros(const Node& pool, const Node& pad, const Dims& pads) {
  const std::vector<int64_t>& window = pool.attr("ksize").ints;
  const std::optional<Shape>& image = pad.inputs[0].shape();
  return IsNonNegative(*pad.inputs[0].node) && image && image->size() > 0 &&
         window.size() == kRank && window[3] == 1 && std::max(pads[0], pads[1]) < window[1] &&
         std::max(pads[2], pads[3]) < window[2];
}

absl::Status FoldDilation(Graph& graph, const Node& conv, const Node& split) {
  Node* const join = conv.only_reader();
  if (join == nullptr || !join->Is("BatchToSpaceND") || conv.attr("fusion").native != nullptr ||
      !AllOnes(conv.attr("strides").ints) || !AllOnes(conv.attr("dilations").ints)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Node* const spaced,
                   Substitute(graph, *join, "_SpacedConv",
                              {split.inputs[0], conv.inputs[1], split.inputs[1], split.inputs[2],
                               join->inputs[1], join->inputs[2]},
                              {{"depthwise", !conv.Is("Conv2D")}}));
  spaced->name = conv.name;
  spaced->label = absl::StrCat(split.label, "+", conv.label);
  return absl::OkStatus();
}

}  // namespace

absl::Status FoldPadding(Graph& graph) {
  for (Node* node : graph.Snapshot()) {
    const bool pool = node->Is("MaxPool") && IsFloatOp(*node) && IsChannelsLast(*node);
    if (!pool && (!IsTunedConvolution(*node) || node->Is("Conv3D"))) continue;
    if (node->attr("padding").strings[0] != "VALID") continue;
    const Node& source = *node->inputs[0].node;
    if (source.Is("SpaceToBatchND") && !pool) RETURN_IF_ERROR(FoldDilation(graph, *node, source));
    if (!source.Is("Pad") && !(source.Is("PadV2") && ConstantFloat(source.inputs[2]) == 0.0F))
      continue;
    const std::optional<Dims> pads = SpatialPads(source.inputs[1]);
    if (!pads || (pool && !PadsLikeZeros(*node, source, *pads))) continue;
    ReadPadded(*node, source, *pads);
    graph.NoteEdit();
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

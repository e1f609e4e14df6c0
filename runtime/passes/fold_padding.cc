// Padding becomes part of the window op that reads it, and TensorFlow's way of writing a dilated
// convolution becomes one.
//
//   Conv2D(Pad(x))                                  =>   Conv2D(x, explicit_paddings)
//   MaxPool(Pad(Relu(x)))                           =>   MaxPool(Relu(x), explicit_paddings)
//   BatchToSpaceND(Conv2D(SpaceToBatchND(x)))       =>   _SpacedConv(x)
//
// The last becomes a Conv2D with dilations once its margins are known.

#include <algorithm>

#include "kernels/dense/fusion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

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

bool IsNonNegative(const Node& node) {
  if (!IsTunedConvolution(node)) return node.IsAnyOf({"Relu", "Relu6"});
  const Fusion fusion = Fusion::Of(node.attr("fusion"));
  return fusion.low >= 0 && fusion.activation == nullptr;
}

// A maximum ignores padding, which is as good as zeros if each window holds a number that is not
// negative.
bool PadsLikeZeros(const Node& pool, const Node& pad, const Dims& pads) {
  const std::vector<int64_t>& window = pool.attr("ksize").AsInts();
  const PartialShape& image = pad.inputs[0].sizes();
  return IsNonNegative(*pad.inputs[0].node) && image && image->rank() == kRank && (*image)[1] > 0 &&
         (*image)[2] > 0 && window.size() == kRank && window[3] == 1 &&
         std::max(pads[0], pads[1]) < window[1] && std::max(pads[2], pads[3]) < window[2];
}

// A float32, channels-last op with no padding of its own.
bool IsUnpadded(Port port) {
  const Node& node = *port.node;
  return IsFloatOp(node) && IsChannelsLast(node) && node.attr("padding").AsString() == "VALID";
}

absl::Status FoldDilations(Graph& graph, Environment& environment) {
  const Pattern split = Is("SpaceToBatchND", {Pattern::Rest()});
  const Pattern filter;
  const Pattern conv =
      Is("Conv2D|DepthwiseConv2dNative", {split, filter}).Where(IsUnpadded).Unshared();
  return Rewrite(
      graph, environment, Is("BatchToSpaceND", {conv, Pattern::Rest()}), [&](Rewriter& m) {
        const Node& node = *m[conv].node;
        if (node.attr("fusion").As<Fusion>() != nullptr ||
            !AllOnes(node.attr("strides").AsInts()) || !AllOnes(node.attr("dilations").AsInts())) {
          return Port();
        }
        const std::vector<Port>& before = m[split].node->inputs;
        const std::vector<Port>& after = m.root().inputs;
        m.NameAfter(node);
        m.Label(absl::StrCat(m[split].node->label, "+", node.label));
        return m.Add("_SpacedConv",
                     {before[0], m[filter], before[1], before[2], after[1], after[2]},
                     {{"depthwise", !node.Is("Conv2D")}});
      });
}

}  // namespace

absl::Status FoldPadding(Graph& graph, Environment& environment) {
  RETURN_IF_ERROR(FoldDilations(graph, environment));
  const Pattern x;
  const Pattern sizes;
  const Pattern padded = Is("Pad", {x, sizes}) | Is("PadV2", {x, sizes, 0.0F});
  const Pattern window =
      Is("Conv2D|DepthwiseConv2dNative|MaxPool", {padded, Pattern::Rest()}).Where(IsUnpadded);
  return Rewrite(graph, environment, window, [&](Rewriter& m) {
    const Node& node = m.root();
    const std::optional<Dims> pads = SpatialPads(m[sizes]);
    if (!pads || (node.Is("MaxPool") && !PadsLikeZeros(node, *m[padded].node, *pads)))
      return Port();
    std::vector<Port> inputs = node.inputs;
    inputs[0] = m[x];
    const std::vector<int64_t> all = {0, 0, (*pads)[0], (*pads)[1], (*pads)[2], (*pads)[3], 0, 0};
    m.Label(absl::StrCat(m[padded].node->label, "+", node.label));
    return m.AddLike(node, std::move(inputs),
                     {{"padding", "EXPLICIT"}, {"explicit_paddings", all}});
  });
}

}  // namespace runnel::internal

// The rules of the ops on images, and on the channels of any tensor.

#include <algorithm>

#include "runtime/shapes/rule.h"

namespace runnel::internal {
namespace {

// Larger numbers in a window's attributes are left to the op, so that nothing here overflows.
constexpr int64_t kMaxExtent = 1 << 20;

// Where the dimensions are, by the attribute "data_format".
struct Format {
  explicit Format(Inference& op, int64_t dimensions)
      : rank(dimensions), channels_first(op.attr("data_format").AsString().starts_with("NC")) {
    constexpr std::string_view kKnown[] = {"NHWC", "NDHWC", "NCHW", "NCDHW"};
    if (std::ranges::count(kKnown, op.attr("data_format").AsString()) == 0) op.Fail();
  }

  int64_t channels() const { return channels_first ? 1 : rank - 1; }
  int64_t spatial(int64_t i) const { return i + (channels_first ? 2 : 1); }

  int64_t rank;
  bool channels_first;
};

// The positions of a window of `taps` along dimension `axis`.
Size Slide(Inference& op, const Size& input, int64_t axis, const Size& taps, int64_t dilation) {
  const int64_t stride = op.attr("strides").AsInts()[axis];
  const std::string& padding = op.attr("padding").AsString();
  const auto moderate = [](int64_t number) { return number > 0 && number < kMaxExtent; };
  if (!moderate(stride) || !moderate(dilation)) return Size::Unknown();
  Size room = padding == "SAME" ? input : input - (taps - 1) * dilation;
  if (padding == "EXPLICIT") {
    const std::vector<int64_t>& pads = op.attr("explicit_paddings").AsInts();
    if (std::ssize(pads) < 2 * axis + 2) return Size::Unknown();
    room = room + pads[2 * axis] + pads[2 * axis + 1];
  }
  if (padding != "SAME" && op.AtLeast(room, 1) != true) return Size::Unknown();
  if (stride == 1) return room;
  return room.constant() && *room.constant() < INT32_MAX ? CeilDiv(*room.constant(), stride)
                                                         : Size::Unknown();
}

void Convolve(Inference& op) {
  const Format format(op, op.Is("Conv3D") ? 5 : 4);
  Sizes image = op.Ranked(0, format.rank);
  const Sizes filter = op.Ranked(1, format.rank);
  std::vector<int64_t> dilations = op.attr("dilations").AsInts();
  if (dilations.empty()) dilations.assign(format.rank, 1);
  if (std::ssize(op.attr("strides").AsInts()) != format.rank ||
      std::ssize(dilations) != format.rank)
    return;
  for (int64_t i = 0; i < format.rank - 2; ++i) {
    const int64_t axis = format.spatial(i);
    image[axis] = Slide(op, image[axis], axis, filter[i], dilations[axis]);
  }
  Size& channels = image[format.channels()];
  op.Equal(channels, filter.end()[-2]);  // Unless there are groups.
  channels = op.Is("DepthwiseConv2dNative") ? filter.end()[-2] * filter.back() : filter.back();
  op.Output(0, std::move(image));
}

void Pool(Inference& op) {
  const Format format(op, op.Is("AvgPool") || op.Is("MaxPool") ? 4 : 5);
  Sizes image = op.Ranked(0, format.rank);
  const std::vector<int64_t>& window = op.attr("ksize").AsInts();
  if (std::ssize(window) != format.rank || op.attr("strides").AsInts().size() != window.size())
    return;
  for (int64_t axis = 0; axis < format.rank; ++axis) {
    const bool spatial = axis != 0 && axis != format.channels();
    if (spatial || window[axis] != 1) image[axis] = Slide(op, image[axis], axis, window[axis], 1);
  }
  op.Output(0, std::move(image));
}

void Deconvolve(Inference& op) {
  const int64_t rank = op.Is("Conv3DBackpropInputV2") ? 5 : 4;
  const bool given = op.elements(0) && std::ssize(*op.elements(0)) == rank;
  op.Output(0, given ? *op.elements(0) : Unknowns(rank));
}

// Inputs 1 to `kVectors` have a number for each channel.
template <int kVectors>
void PerChannel(Inference& op) {
  if (!op.sizes(0) || op.sizes(0)->size() < 2) return;
  Sizes sizes = *op.sizes(0);
  Size& channels = sizes[Format(op, std::ssize(sizes)).channels()];
  for (int i = 1; i <= kVectors; ++i) channels = op.Unify(channels, op.Ranked(i, 1)[0]);
  op.Output(0, std::move(sizes));
}

// With the two sizes in input `given`.
Sizes Resized(Inference& op, const Size& batch, int given) {
  const bool known = op.elements(given) && op.elements(given)->size() == 2;
  return Join(Join({batch}, known ? *op.elements(given) : Unknowns(2)), {op.Ranked(0, 4)[3]});
}

void Resize(Inference& op) { op.Output(0, Resized(op, op.Ranked(0, 4)[0], 1)); }
void Warp(Inference& op) { op.Output(0, Resized(op, op.Ranked(0, 4)[0], 2)); }

// With no indices, the boxes may be any empty matrix.
void CropAndResize(Inference& op) {
  const Sizes boxes = op.Ranked(1, 2);
  const Size count = op.Ranked(2, 1)[0];
  op.Output(0, Resized(op, boxes[1].constant() == 4 ? op.Unify(boxes[0], count) : count, 3));
}

void Decode(Inference& op) {
  if (op.Is("DecodeImage") && op.attr("expand_animations").AsBool()) return;  // A GIF has rank 4.
  const int64_t channels = op.attr("channels").AsInt();
  op.Output(0, Join(Unknowns(2), {channels > 0 && channels <= 4 ? channels : Size::Unknown()}));
}

void DecodeFrames(Inference& op) { op.Output(0, Join(Unknowns(3), {3})); }

void MoveDepth(Inference& op) {
  const Format format(op, 4);
  Sizes sizes = op.Ranked(0, 4);
  const Size block = op.attr("block_size").AsInt();
  const bool spreads = op.Is("DepthToSpace");
  for (const int64_t axis : {format.spatial(0), format.spatial(1)})
    sizes[axis] = spreads ? sizes[axis] * block : sizes[axis] / block;
  Size& channels = sizes[format.channels()];
  channels = spreads ? channels / (block * block) : channels * block * block;
  op.Output(0, std::move(sizes));
}

// The batch, and the dimensions that the blocks in input 1 cover, change.
void MoveBatch(Inference& op) {
  if (!op.sizes(0) || !op.elements(1) || op.elements(1)->size() >= op.sizes(0)->size()) return;
  const int64_t changed = std::ssize(*op.elements(1)) + 1;
  op.Output(0, Join(Unknowns(changed), Sub(*op.sizes(0), changed)));
}

constexpr Rule kRules[] = {
    {"Conv2D Conv3D DepthwiseConv2dNative", Convolve},
    {"AvgPool AvgPool3D MaxPool MaxPool3D", Pool},
    {"Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput", Deconvolve},
    {"BiasAdd BiasAddV1", PerChannel<1>},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", PerChannel<2>},
    {"ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ScaleAndTranslate", Resize},
    {"ImageProjectiveTransformV2 ImageProjectiveTransformV3", Warp},
    {"DecodeAndCropJpeg DecodeBmp DecodeImage DecodeJpeg DecodePng", Decode},
    {"DecodeGif", DecodeFrames},
    {"CropAndResize", CropAndResize},
    {"DepthToSpace SpaceToDepth", MoveDepth},
    {"BatchToSpaceND SpaceToBatchND", MoveBatch},
};

}  // namespace

std::span<const Rule> WindowRules() { return kRules; }

}  // namespace runnel::internal

// Forward convolutions.

#include <algorithm>

#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/tuned.h"
#include "kernels/dnnl/primitives.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/nn/data_format.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

template <class T>
void ConvolvePixel(const Convolution& conv, const T* input, const T* filter, int64_t pixel,
                   T* out) {
  const int64_t inputs = conv.group_inputs();
  const int64_t outputs = conv.group_outputs();
  std::fill_n(out, conv.output_channels, T{0});
  conv.window.ForEachTap(pixel, [&](int64_t tap, int64_t source) {
    const T* x = input + source * conv.window.channels;
    for (int64_t first = 0; first < conv.output_channels; first += outputs) {
      for (int64_t c = 0; c < inputs; ++c, ++x) {
        const T* const weights = filter + (tap * inputs + c) * conv.output_channels;
        for (int64_t o = first; o < first + outputs; ++o)
          out[o] = kAdd(out[o], kMultiply(*x, weights[o]));
      }
    }
  });
}

absl::StatusOr<Kernel> FloatConv(OpBuilder& op, const Convolution& conv) {
  RETURN_IF_ERROR(CheckShape(DType::kFloat32, conv.OutputShape()));
  if (op.shapes_only() || conv.OutputShape().size() == 0) return Kernel();
  op.ParallelCost(conv.flops() / GemmRate());
  const std::optional<int> tile = WinogradSize(op, conv);
  const bool narrow = ElementOf(op.type(1)) != DType::kFloat32;
  if (!tile && !narrow && op.constant(1) != nullptr && UseOneDnn(op, conv)) {
    ASSIGN_OR_RETURN(Kernel kernel, OneDnnConvolution(op, conv));
    if (kernel) return ThenActivate(op, conv.OutputShape(), kernel);
  }
  const bool depthwise = conv.groups > 1 && conv.group_inputs() == 1 && conv.group_outputs() == 1;
  if (depthwise && conv.window.axes.size() == 2 && op.input_count() <= Fusion::kAddend)
    return DepthwiseConvolution(op, conv);
  return tile ? WinogradConvolution(op, conv, *tile) : DirectConvolution(op, conv);
}

absl::StatusOr<Kernel> Conv(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kImage, Role::kOther}, {"strides", "dilations"});
  RETURN_IF_ERROR(op.ExpectSizes());
  ASSIGN_OR_RETURN(const Convolution conv, ReadConvolution(op, op.shape(0), op.shape(1)));
  RETURN_IF_ERROR(CheckFusion(op, conv.OutputShape()));
  op.Output(0, conv.OutputShape(), MayOverwrite(Fusion::kAddend));
  op.Flops(conv.flops());
  if (op.dtype(0) == DType::kFloat32) return FloatConv(op, conv);
  op.ParallelCost(conv.flops() / 2);
  return Dispatch(Types<double, int32_t>(), op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [conv, pixels = conv.window.output_pixels(), cost = conv.flops() / 2](const Call& call) {
      call.ParallelFor(pixels, cost / static_cast<double>(pixels), [&](int64_t begin, int64_t end) {
        for (int64_t p = begin; p < end; ++p) {
          ConvolvePixel(conv, call.in<T>(0), call.in<T>(1), p,
                        call.out<T>(0) + p * conv.output_channels);
        }
      });
    };
  });
}

// SpaceToBatchND, an unpadded convolution and BatchToSpaceND. Where the margins allow it, they are
// one dilated convolution.
absl::StatusOr<Kernel> SpacedConv(OpBuilder& op) {
  const std::string_view conv = op.Bool("depthwise") ? "DepthwiseConv2dNative" : "Conv2D";
  ASSIGN_OR_RETURN(const Dims block, op.IntsOf(2));
  ASSIGN_OR_RETURN(const Dims pads, op.IntsOf(3));
  ASSIGN_OR_RETURN(const Dims joined_block, op.IntsOf(4));
  ASSIGN_OR_RETURN(const Dims crops, op.IntsOf(5));
  bool dilated = op.shape(0).rank() == 4 && op.shape(1).rank() == 4 && op.shape(2) == Shape{2} &&
                 block == joined_block && op.shape(3) == Shape{2, 2} && op.shape(5) == Shape{2, 2};
  std::vector<int64_t> margins(8);
  for (int i = 0; dilated && i < 4; ++i) {
    dilated = crops[i] >= 0 && crops[i] <= pads[i] && pads[i] <= INT32_MAX && block[i / 2] > 0 &&
              block[i / 2] <= INT32_MAX;
    if (dilated) margins[2 + i] = pads[i] - crops[i];
  }
  for (int axis = 0; dilated && axis < 2; ++axis) {
    const int64_t padded = op.shape(0)[1 + axis] + pads[2 * axis] + pads[2 * axis + 1];
    dilated = padded % block[axis] == 0 &&
              (padded - crops[2 * axis] - crops[2 * axis + 1]) / block[axis] >= op.shape(1)[axis];
  }
  const auto in = Expansion::Input;
  Attrs attrs = {{"strides", std::vector<int64_t>{1, 1, 1, 1}},
                 {"padding", dilated ? "EXPLICIT" : "VALID"}};
  Expansion e;
  Expansion::Ref result;
  if (dilated) {
    attrs.Set("explicit_paddings", margins);
    attrs.Set("dilations", std::vector<int64_t>{1, block[0], block[1], 1});
    result = e.Op(conv, {in(0), in(1)}, attrs);
  } else {
    const auto small = e.Op(conv, {e.Op("SpaceToBatchND", {in(0), in(2), in(3)}), in(1)}, attrs);
    result = e.Op("BatchToSpaceND", {small, in(4), in(5)});
  }
  return op.Expand(std::move(e), {result});
}

constexpr std::string_view kConv =
    "input: T, filter: T, addend: T if fusion -> output: T; T: float|int32, strides: list(i), "
    "padding: s, "
    "explicit_paddings: list(i) = [], data_format: s = 'NHWC', dilations: list(i) = [], "
    "fusion: native(Fusion) = null";

constexpr OpDef kOps[] = {
    {"Conv2D", kConv, Conv, kWidenHalves | kPacksWeights | kAnySizes},
    {"Conv3D", kConv, Conv, kWidenHalves | kPacksWeights | kAnySizes},
    {"DepthwiseConv2dNative", kConv, Conv, kWidenHalves | kPacksWeights | kAnySizes},
    {"_SpacedConv",
     "input: float32, filter: float32, block: index, paddings: index, joined_block: index, crops: "
     "index -> output: float32; depthwise: b",
     SpacedConv, kPacksWeights},
};

}  // namespace

OpTable ConvOps() { return kOps; }

}  // namespace runnel::internal

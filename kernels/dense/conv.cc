// Forward convolutions.

#include <algorithm>

#include "kernels/dense/tuned.h"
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
  const bool depthwise = conv.groups > 1 && conv.group_inputs() == 1 && conv.group_outputs() == 1;
  if (depthwise && conv.window.axes.size() == 2 && op.input_count() <= Fusion::kAddend)
    return DepthwiseConvolution(op, conv);
  if (const std::optional<int> size = WinogradSize(op, conv))
    return WinogradConvolution(op, conv, *size);
  return DirectConvolution(op, conv);
}

absl::StatusOr<Kernel> Conv(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kImage, Role::kOther}, {"strides", "dilations"});
  ASSIGN_OR_RETURN(const Convolution conv, ReadConvolution(op, op.shape(0), op.shape(1)));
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

constexpr std::string_view kConv =
    "input: T, filter: T -> output: T; T: float|int32, strides: list(i), padding: s, "
    "explicit_paddings: list(i) = [], data_format: s = 'NHWC', dilations: list(i) = [], "
    "fusion: opaque = null";

constexpr OpDef kOps[] = {
    {"Conv2D", kConv, Conv, kWidenHalves},
    {"Conv3D", kConv, Conv, kWidenHalves},
    {"DepthwiseConv2dNative", kConv, Conv, kWidenHalves},
};

}  // namespace

OpTable ConvOps() { return kOps; }

}  // namespace runnel::internal

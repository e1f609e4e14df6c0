// An image as the matrix of its windows, and the gradients of convolutions, which are then matrix
// products:
//
//   input gradient  = _SumPatches(output gradient x filter)
//   filter gradient = _Patches(input) x output gradient

#include <algorithm>

#include "kernels/engine/combiner.h"
#include "kernels/engine/rows.h"
#include "kernels/nn/data_format.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;

Attrs WindowAttr(const Window& window) {
  return {{"window", Attr::Native(std::make_shared<const Window>(window))}};
}

// The output is [output pixels, taps, channels], with zeros for the padding.
absl::StatusOr<Kernel> Patches(OpBuilder& op) {
  const Window window = *op.attr("window").As<Window>();
  RETURN_IF_ERROR(CheckShape(op.dtype(0), window.OutputShape(1)));
  const int64_t pixels = window.output_pixels();
  const int64_t taps = window.taps();
  op.Output(0, {pixels, taps, window.channels});
  const Rows rows(op.dtype(0), window.channels);
  const double pixel_cost = 2 * rows.nanoseconds() * static_cast<double>(taps);
  op.ParallelCost(pixel_cost * static_cast<double>(pixels));
  return [=](const Call& call) {
    call.ParallelFor(pixels, pixel_cost, [&](int64_t begin, int64_t end) {
      for (int64_t p = begin; p < end; ++p) {
        std::byte* const patch = rows.At(call.out(0), p * taps);
        ZeroElements(rows.dtype(), patch, taps * rows.width());
        window.ForEachTap(
            p, [&](int64_t tap, int64_t source) { rows.Copy(call.in(0), source, patch, tap); });
      }
    });
  };
}

// The transpose of Patches: adds each tap to the input pixel under it.
absl::StatusOr<Kernel> SumPatches(OpBuilder& op) {
  const Window window = *op.attr("window").As<Window>();
  ASSIGN_OR_RETURN(const Combiner sum, Combiner::For(Combine::kAdd, op.dtype(0)));
  op.Output(0, window.InputShape());
  const double cost = 0.5 * static_cast<double>(op.shape(0).size());
  op.ParallelCost(cost);
  return [=, add = sum.each, rows = Rows(op.dtype(0), window.channels),
          size = window.InputShape().size(), pixels = window.output_pixels(),
          taps = window.taps()](const Call& call) {
    ZeroElements(rows.dtype(), call.out(0), size);
    const int64_t per_image = pixels / window.batch;
    call.ParallelFor(
        window.batch, cost / static_cast<double>(window.batch), [&](int64_t begin, int64_t end) {
          for (int64_t p = begin * per_image; p < end * per_image; ++p) {
            window.ForEachTap(p, [&](int64_t tap, int64_t target) {
              add(rows.At(call.in(0), p * taps + tap), rows.At(call.out(0), target), rows.width());
            });
          }
        });
  };
}

absl::StatusOr<Kernel> ExtractImagePatches(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "images", 4));
  ASSIGN_OR_RETURN(const Window window, MakeWindow(op.shape(0), {.sizes = op.Ints("ksizes"),
                                                                 .strides = op.Ints("strides"),
                                                                 .dilations = op.Ints("rates"),
                                                                 .padding = op.String("padding")}));
  Expansion e;
  const Ref patches = e.Op("_Patches", {Expansion::Input(0)}, WindowAttr(window));
  const Ref images =
      e.Reshape(patches, window.OutputShape(Shape{window.taps(), window.channels}.size()));
  return op.Expand(std::move(e), {images});
}

// Input 2, as [output pixels, groups, outputs of a group].
absl::StatusOr<Ref> OutputGradient(const OpBuilder& op, const Convolution& conv, Expansion& e) {
  if (op.shape(2) != conv.OutputShape())
    return Invalid("out_backprop is ", op.shape(2), " but the convolution gives ",
                   conv.OutputShape());
  return e.Reshape(Expansion::Input(2),
                   {conv.window.output_pixels(), conv.groups, conv.group_outputs()});
}

absl::StatusOr<Kernel> ConvBackpropInput(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kPerDimension, Role::kOther, Role::kImage},
                           {"strides", "dilations"});
  ASSIGN_OR_RETURN(Shape input, op.ShapeOf(0));
  if (input.rank() == 2 && op.shape(1).rank() == 4 &&
      op.shape(2).rank() == 4) {  // Height and width alone.
    input = Shape{op.shape(2)[0]} + input + Shape{op.shape(1)[2]};
  }
  RETURN_IF_ERROR(CheckShape(op.dtype(1), input));
  ASSIGN_OR_RETURN(const Convolution conv, ReadConvolution(op, input, op.shape(1)));
  Expansion e;
  ASSIGN_OR_RETURN(const Ref gradient, OutputGradient(op, conv, e));
  const Ref filter = e.Reshape(Expansion::Input(1), {conv.window.taps(), conv.group_inputs(),
                                                     conv.groups, conv.group_outputs()});
  const Ref patches = e.Op("Einsum", {gradient, filter}, {{"equation", "pgo,tcgo->ptgc"}});
  const Ref image = e.Op("_SumPatches", {patches}, WindowAttr(conv.window));
  return op.Expand(std::move(e), {image});
}

absl::StatusOr<Kernel> ConvBackpropFilter(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kImage, Role::kOther, Role::kImage}, {"strides", "dilations"},
                           Role::kOther);
  ASSIGN_OR_RETURN(const Shape filter, op.ShapeOf(1));
  ASSIGN_OR_RETURN(const Convolution conv, ReadConvolution(op, op.shape(0), filter));
  Expansion e;
  ASSIGN_OR_RETURN(const Ref gradient, OutputGradient(op, conv, e));
  const Ref patches = e.Reshape(
      e.Op("_Patches", {Expansion::Input(0)}, WindowAttr(conv.window)),
      {conv.window.output_pixels(), conv.window.taps(), conv.groups, conv.group_inputs()});
  const Ref result =
      e.Reshape(e.Op("Einsum", {patches, gradient}, {{"equation", "ptgc,pgo->tcgo"}}), filter);
  return op.Expand(std::move(e), {result});
}

constexpr std::string_view kWindowed = "input: T -> output: T; window: native(Window)";
constexpr std::string_view kBackpropInput =
    "input_sizes: index, filter: T, out_backprop: T -> output: T; T: float|int32, "
    "strides: list(i), padding: s, explicit_paddings: list(i) = [], data_format: s = 'NHWC', "
    "dilations: list(i) = []";
constexpr std::string_view kBackpropFilter =
    "input: T, filter_sizes: int32, out_backprop: T -> output: T; T: float, strides: list(i), "
    "padding: s, explicit_paddings: list(i) = [], data_format: s = 'NHWC', dilations: list(i) = []";

constexpr OpDef kOps[] = {
    {"_Patches", kWindowed, Patches},
    {"_SumPatches", kWindowed, SumPatches},
    {"ExtractImagePatches",
     "images: T -> patches: T; T: number|bool, ksizes: list(i), strides: list(i), "
     "rates: list(i), padding: s",
     ExtractImagePatches},
    {"Conv2DBackpropInput", kBackpropInput, ConvBackpropInput, kWidenHalves},
    {"Conv3DBackpropInputV2", kBackpropInput, ConvBackpropInput, kWidenHalves},
    {"DepthwiseConv2dNativeBackpropInput", kBackpropInput, ConvBackpropInput, kWidenHalves},
    {"Conv2DBackpropFilter", kBackpropFilter, ConvBackpropFilter, kWidenHalves},
    {"Conv3DBackpropFilterV2", kBackpropFilter, ConvBackpropFilter, kWidenHalves},
    {"DepthwiseConv2dNativeBackpropFilter", kBackpropFilter, ConvBackpropFilter, kWidenHalves},
};

}  // namespace

OpTable PatchOps() { return kOps; }

}  // namespace runnel::internal

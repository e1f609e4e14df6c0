// The geometry of a window that slides over channels-last images, for convolutions and pools.

#ifndef RUNNEL_KERNELS_NN_WINDOW_H_
#define RUNNEL_KERNELS_NN_WINDOW_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "kernels/op.h"

namespace runnel::internal {

// One spatial dimension. Output position `o` reads input positions
// `o * stride - pad_before + k * dilation` for k in [0, size).
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};

// A pixel is one position in one image, counted across the batch. A tap is one position in the
// window.
struct Window {
  static constexpr std::string_view kAttrType = "Window";

  int64_t batch = 0;
  int64_t channels = 0;                     // Of the input.
  absl::InlinedVector<WindowAxis, 3> axes;  // One to three, outermost first.

  Shape InputShape() const;
  Shape OutputShape(int64_t output_channels) const;
  int64_t output_pixels() const { return OutputShape(1).size(); }
  int64_t taps() const;  // Saturates.

  // Calls `visit(tap, input_pixel)` for the taps of an output pixel that are not in the padding.
  void ForEachTap(int64_t output_pixel, absl::FunctionRef<void(int64_t, int64_t)> visit) const;
};

// As an op's attributes state it: for every dimension, batch and channels included.
struct WindowSpec {
  std::span<const int64_t> sizes;
  std::span<const int64_t> strides;
  std::span<const int64_t> dilations = {};  // Empty means 1.
  std::string_view padding;
  std::span<const int64_t> explicit_paddings = {};
};

absl::StatusOr<Window> MakeWindow(const Shape& input, const WindowSpec& spec);

// The filter is [taps, channels / groups, output_channels]. Group `g` makes the g-th part of the
// output channels from the g-th part of the input channels. A depthwise convolution has a group for
// each input channel.
struct Convolution {
  Window window;
  int64_t groups = 1;
  int64_t output_channels = 0;

  int64_t group_inputs() const { return window.channels / groups; }
  int64_t group_outputs() const { return output_channels / groups; }
  Shape OutputShape() const { return window.OutputShape(output_channels); }
  double flops() const;
};

// Validates a channels-last convolution or its gradient, with the attributes of Conv2D. The op's
// name says whether it is depthwise, and whether it has three spatial dimensions.
absl::StatusOr<Convolution> ReadConvolution(OpBuilder& op, const Shape& input, const Shape& filter);

// Validates a channels-last pool or its gradient, with the attributes of MaxPool.
absl::StatusOr<Window> ReadPool(OpBuilder& op, const Shape& input);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_NN_WINDOW_H_

// A convolution as a matrix product whose left operand, the patches, is read in place. An image
// that needs padding is copied into a padded one first, which costs little beside the product.

#include <algorithm>

#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/tuned.h"

namespace runnel::internal {
namespace {

// The image with as much of the padding as the windows reach.
Shape PaddedShape(const Window& window) {
  Shape shape{window.batch};
  for (const WindowAxis& axis : window.axes) {
    const int64_t reach = (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
    shape.Append(std::max(reach, axis.pad_before + axis.input));
  }
  shape.Append(window.channels);
  return shape;
}

void Pad(const Window& window, const Shape& shape, const float* image, float* padded,
         const Threads& threads) {
  const int outer_axes = static_cast<int>(window.axes.size()) - 1;
  const int64_t line_length = shape.size(outer_axes + 1, shape.rank());
  const int64_t before = window.axes.back().pad_before * window.channels;
  const int64_t length = window.axes.back().input * window.channels;
  const int64_t lines = shape.size(0, outer_axes + 1);
  threads.ParallelFor(
      lines, 0.2 * static_cast<double>(line_length), [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          int64_t rest = line;
          int64_t source = 0;
          int64_t step = length;
          bool inside = true;
          for (int axis = outer_axes - 1; axis >= 0; --axis) {
            const int64_t at = rest % shape[axis + 1] - window.axes[axis].pad_before;
            inside &= at >= 0 && at < window.axes[axis].input;
            source += at * step;
            step *= window.axes[axis].input;
            rest /= shape[axis + 1];
          }
          float* const to = padded + line * line_length;
          float* filled = to;
          if (inside)
            filled =
                std::copy_n(image + source + rest * step, length, std::fill_n(to, before, 0.0F));
          std::fill(filled, to + line_length, 0.0F);
        }
      });
}

// The patches of one group, in an image of shape `image`.
RowLayout Patches(const Convolution& conv, const Shape& image) {
  const Dims strides = image.Strides();
  RowLayout layout{
      .rows = {conv.window.batch}, .strides = {strides[0]}, .run_length = conv.group_inputs()};
  for (size_t i = 0; i < conv.window.axes.size(); ++i) {
    const WindowAxis& axis = conv.window.axes[i];
    layout.rows.Append(axis.output);
    layout.strides.push_back(axis.output > 1 ? axis.stride * strides[i + 1] : 0);
    if (i + 1 == conv.window.axes.size() && axis.dilation == 1 && conv.groups == 1) {
      layout.run_length *= axis.size;  // Neighbouring taps are neighbours in memory.
      continue;
    }
    std::vector<int64_t> runs;
    for (const int64_t run : layout.runs) {
      for (int64_t tap = 0; tap < axis.size; ++tap)
        runs.push_back(run + tap * axis.dilation * strides[i + 1]);
    }
    layout.runs = std::move(runs);
  }
  return layout;
}

}  // namespace

absl::StatusOr<Kernel> DirectConvolution(OpBuilder& op, const Convolution& conv) {
  const Shape image = PaddedShape(conv.window);
  RETURN_IF_ERROR(CheckShape(DType::kFloat32, image));
  const bool pads = image != conv.window.InputShape();
  const Epilogue epilogue(op);
  const bool ready = PackedWeights::InPanels(op) && conv.groups == 1;
  const DType element = ready ? ElementOf(op.type(1)) : DType::kFloat32;
  const Gemm gemm(Patches(conv, image), conv.group_outputs(), conv.output_channels,
                  epilogue.activation(), element);
  const int64_t group_size = PackedSize(gemm.depth(), conv.group_outputs());
  const auto pack = [conv, group_size, depth = gemm.depth()](const float* filter,
                                                             const float* scale, float* packed,
                                                             const Threads& threads) {
    for (int64_t group = 0; group < conv.groups; ++group) {
      const int64_t first = group * conv.group_outputs();
      PackMatrix(
          {filter + first, conv.output_channels, 1, scale != nullptr ? scale + first : nullptr},
          depth, conv.group_outputs(), packed + group * group_size, threads);
    }
  };
  ASSIGN_OR_RETURN(const PackedWeights weights,
                   ready ? PackedWeights()
                         : PackedWeights::Make(op, absl::StrCat("groups", conv.groups),
                                               conv.groups * group_size, pack));
  // Weights that take scratch space are float32, so only one of the two does.
  const int64_t used =
      weights.scratch_floats() + gemm.scratch_bytes() / int64_t{sizeof(float)} * op.threads();
  ScratchFloats(op, used + (pads ? image.size() : 0));
  op.Narrowed(element);
  op.ParallelCost(gemm.nanoseconds() * static_cast<double>(conv.groups));
  const double across =
      conv.groups >= op.threads() ? gemm.nanoseconds() : 0;  // Else each is split.
  return [=](const Call& call) {
    const float* const packed = weights.For(call);
    const float* input = call.in<float>(0);
    if (pads) {
      float* const padded = call.scratch<float>() + used;
      Pad(conv.window, image, input, padded, call);
      input = padded;
    }
    call.ParallelFor(conv.groups, across, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) {
        const int64_t first = group * conv.group_outputs();
        gemm.Run({.a = input + group * conv.group_inputs(),
                  .b = packed + group * group_size,
                  .c = call.out<float>(0) + first,
                  .finish = Advance(epilogue.For(call, ready), first, first),
                  .channel = first,
                  .scratch = call.scratch(),
                  .a_step = epilogue.fusion().input_step},
                 call);
      }
    });
  };
}

}  // namespace runnel::internal

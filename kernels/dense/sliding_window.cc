// The window ops in which each channel stands alone.

#include <algorithm>

#include "kernels/dense/tuned.h"

namespace runnel::internal {
namespace {

double RowCost(const Window& window) {
  constexpr double kTapNanoseconds = 0.35;  // For one vector, with its share of the memory traffic.
  return kTapNanoseconds * static_cast<double>(window.taps()) *
         static_cast<double>(window.axes[1].output * CeilDiv(window.channels, Simd().lanes));
}

void DeclareCost(OpBuilder& op, const Window& window) {
  op.ParallelCost(RowCost(window) * static_cast<double>(window.batch * window.axes[0].output));
}

void Slide(const Call& call, const Window& window, WindowRow::Op op, const float* weights,
           const Finish& finish, const Activation* activation) {
  const WindowAxis& down = window.axes[0];
  const WindowAxis& across = window.axes[1];
  const int64_t line = across.input * window.channels;
  const double each =
      RowCost(window) +
      (activation != nullptr ? activation->nanoseconds(across.output * window.channels) : 0);
  call.ParallelFor(window.batch * down.output, each, [&](int64_t begin, int64_t end) {
    WindowRow row{.op = op,
                  .row_stride = std::min(down.dilation, down.input) * line,
                  .channels = window.channels,
                  .input_width = across.input,
                  .output_width = across.output,
                  .window = across.size,
                  .stride = across.stride,
                  .dilation = across.dilation,
                  .pad = across.pad_before,
                  .finish = finish};
    for (int64_t i = begin; i < end; ++i) {
      const int64_t top = i % down.output * down.stride - down.pad_before;
      const int64_t first = CeilDiv(std::max<int64_t>(-top, 0), down.dilation);
      row.rows = std::max<int64_t>(
          0, std::min(down.size, CeilDiv(down.input - top, down.dilation)) - first);
      if (row.rows > 0) {
        row.input =
            call.in<float>(0) + (i / down.output * down.input + top + first * down.dilation) * line;
        if (weights != nullptr) row.weights = weights + first * across.size * window.channels;
      }
      row.output = call.out<float>(0) + i * across.output * window.channels;
      Simd().window_row(row);
      if (activation != nullptr) activation->Apply(row.output, across.output);
    }
  });
}

}  // namespace

absl::StatusOr<Kernel> DepthwiseConvolution(OpBuilder& op, const Convolution& conv) {
  const Epilogue epilogue(op);
  const int64_t size = op.shape(1).size();
  const auto pack = [size, channels = conv.output_channels](const float* filter, const float* scale,
                                                            float* packed, const Threads&) {
    for (int64_t tap = 0; tap < size; tap += channels) {
      for (int64_t c = 0; c < channels; ++c)
        packed[tap + c] = filter[tap + c] * (scale != nullptr ? scale[c] : 1);
    }
  };
  ASSIGN_OR_RETURN(const PackedWeights weights, PackedWeights::Make(op, "depthwise", size, pack));
  ScratchFloats(op, weights.scratch_floats());
  DeclareCost(op, conv.window);
  return [=, window = conv.window](const Call& call) {
    Slide(call, window, WindowRow::kDepthwise, weights.For(call), epilogue.For(call),
          epilogue.activation());
  };
}

Kernel Pool2D(OpBuilder& op, const Window& window, bool maximum) {
  DeclareCost(op, window);
  return [=](const Call& call) {
    Slide(call, window, maximum ? WindowRow::kMax : WindowRow::kAverage, nullptr, {}, nullptr);
  };
}

}  // namespace runnel::internal

// Forward pooling.

#include <algorithm>
#include <limits>

#include "kernels/dense/tuned.h"
#include "kernels/dnnl/primitives.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/nn/data_format.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

// The padding takes no part in either a maximum or an average.
template <bool kMax, class T>
void PoolPixel(const Window& window, const T* input, int64_t pixel, T* out) {
  const int64_t channels = window.channels;
  std::fill_n(out, channels, kMax ? std::numeric_limits<T>::lowest() : T{0});
  int64_t count = 0;
  window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t source) {
    const T* const x = input + source * channels;
    for (int64_t c = 0; c < channels; ++c)
      out[c] = kMax ? kMaximum(out[c], x[c]) : kAdd(out[c], x[c]);
    ++count;
  });
  if constexpr (!kMax) {
    for (int64_t c = 0; c < channels; ++c) out[c] /= static_cast<T>(count);
  }
}

// MaxPool can instead take the maximum of each run of `ksize[3]` channels.
absl::StatusOr<Kernel> PoolChannels(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
  const Shape& shape = op.shape(0);
  const std::vector<int64_t>& ksize = op.Ints("ksize");
  const int64_t run = ksize[3];
  if (ksize != std::vector<int64_t>{1, 1, 1, run} || op.Ints("strides") != ksize ||
      shape[3] % run != 0) {
    return Invalid("a window over the channels of ", shape,
                   " must equal the strides, divide the channels, and span nothing else");
  }
  Expansion e;
  const auto runs = e.Reshape(Expansion::Input(0), shape.Sub(0, 3) + Shape{shape[3] / run, run});
  const auto largest = e.Op("Max", {runs, e.Int(4)});
  return op.Expand(std::move(e), {largest});
}

template <bool kMax, auto types>
absl::StatusOr<Kernel> Pool(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first) return ViaChannelsLast(op, {Role::kImage}, {"ksize", "strides"});
  RETURN_IF_ERROR(op.ExpectSizes());
  if (op.op_name() == "MaxPool" && op.Ints("ksize").size() == 4 && op.Ints("ksize")[3] > 1)
    return PoolChannels(op);
  ASSIGN_OR_RETURN(const Window window, ReadPool(op, op.shape(0)));
  op.Output(0, window.OutputShape(window.channels));
  RETURN_IF_ERROR(CheckShape(op.dtype(0), window.OutputShape(window.channels)));
  if (op.shapes_only() || window.output_pixels() * window.channels == 0) return Kernel();
  const int64_t pixels = window.output_pixels();
  const double pixel_cost =
      static_cast<double>(window.taps()) * static_cast<double>(window.channels);
  op.ParallelCost(pixel_cost * static_cast<double>(pixels));
  if (op.dtype(0) == DType::kFloat32) {
    if (UseOneDnn(op)) {
      ASSIGN_OR_RETURN(Kernel kernel, OneDnnPool(op, window, kMax));
      if (kernel) return kernel;
    }
    if (window.axes.size() == 2) return Pool2D(op, window, kMax);
  }
  return Dispatch(types, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=](const Call& call) {
      call.ParallelFor(pixels, pixel_cost, [&](int64_t begin, int64_t end) {
        for (int64_t p = begin; p < end; ++p)
          PoolPixel<kMax>(window, call.in<T>(0), p, call.out<T>(0) + p * window.channels);
      });
    };
  });
}

// MaxPoolV2 and MaxPoolGradV2, whose last two inputs are attributes of the first versions.
absl::StatusOr<Kernel> WindowAsInputs(OpBuilder& op) {
  const int images = op.input_count() - 2;
  ASSIGN_OR_RETURN(const Dims ksize, op.IntsOf(images));
  ASSIGN_OR_RETURN(const Dims strides, op.IntsOf(images + 1));
  std::vector<Expansion::Ref> inputs(images);
  for (int i = 0; i < images; ++i) inputs[i] = Expansion::Input(i);
  Expansion e;
  const auto result = e.Op(images == 1 ? "MaxPool" : "MaxPoolGrad", std::move(inputs),
                           {{"ksize", std::vector(ksize.begin(), ksize.end())},
                            {"strides", std::vector(strides.begin(), strides.end())},
                            {"padding", op.String("padding")},
                            {"data_format", op.String("data_format")}});
  return op.Expand(std::move(e), {result});
}

constexpr auto kMaxTypes = kFloats + kIndices + Types<uint32_t, uint64_t>();

constexpr std::string_view kMaxPool =
    "input: T -> output: T; T: real, ksize: list(i), strides: list(i), padding: s, "
    "explicit_paddings: list(i) = [], data_format: s = 'NHWC'";
constexpr std::string_view kAvgPool =
    "value: T -> output: T; T: float, ksize: list(i), strides: list(i), padding: s, "
    "explicit_paddings: list(i) = [], data_format: s = 'NHWC'";

constexpr OpDef kOps[] = {
    {"AvgPool", kAvgPool, Pool<false, kFloats>, kWidenHalves | kAnySizes},
    {"AvgPool3D", kAvgPool, Pool<false, kFloats>, kWidenHalves | kAnySizes},
    {"MaxPool", kMaxPool, Pool<true, kMaxTypes>, kWidenHalves | kWidenSmallIntegers | kAnySizes},
    {"MaxPool3D", kMaxPool, Pool<true, kMaxTypes>, kWidenHalves | kWidenSmallIntegers | kAnySizes},
    {"MaxPoolV2",
     "input: T, ksize: int32, strides: int32 -> output: T; padding: s, data_format: s = 'NHWC'",
     WindowAsInputs},
    {"MaxPoolGradV2",
     "orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32 -> output: T; "
     "padding: s, data_format: s = 'NHWC'",
     WindowAsInputs},
};

}  // namespace

OpTable PoolOps() { return kOps; }

}  // namespace runnel::internal

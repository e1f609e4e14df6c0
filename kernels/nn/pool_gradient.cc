// The gradients of pooling.

#include <algorithm>

#include "kernels/engine/arithmetic.h"
#include "kernels/nn/data_format.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

absl::Status ExpectPooled(const OpBuilder& op, int input, const Window& window) {
  const Shape pooled = window.OutputShape(window.channels);
  if (op.shape(input) == pooled) return absl::OkStatus();
  return Invalid("input ", input, " is ", op.shape(input), " but the pool gives ", pooled);
}

// Spreads each gradient evenly over the part of its window that is inside the image.
absl::StatusOr<Kernel> AvgPoolGrad(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kPerDimension, Role::kImage}, {"ksize", "strides"});
  ASSIGN_OR_RETURN(const Shape shape, op.ShapeOf(0));
  ASSIGN_OR_RETURN(const Window window, ReadPool(op, shape));
  RETURN_IF_ERROR(ExpectPooled(op, 1, window));
  op.Output(0, shape);
  return Dispatch(kFloats, op.dtype(1), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [window, size = shape.size(), pixels = window.output_pixels()](const Call& call) {
      const int64_t channels = window.channels;
      std::fill_n(call.out<T>(0), size, 0);
      for (int64_t p = 0; p < pixels; ++p) {
        const T* const gradient = call.in<T>(1) + p * channels;
        int64_t count = 0;
        window.ForEachTap(p, [&](int64_t, int64_t) { ++count; });
        const T share = 1 / static_cast<T>(count);
        window.ForEachTap(p, [&](int64_t /*tap*/, int64_t target) {
          T* const out = call.out<T>(0) + target * channels;
          for (int64_t c = 0; c < channels; ++c) out[c] += share * gradient[c];
        });
      }
    };
  });
}

// Gives each gradient to the first largest element of its window.
absl::StatusOr<Kernel> MaxPoolGrad(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(op));
  if (channels_first)
    return ViaChannelsLast(op, {Role::kImage, Role::kImage, Role::kImage}, {"ksize", "strides"});
  ASSIGN_OR_RETURN(const Window window, ReadPool(op, op.shape(0)));
  RETURN_IF_ERROR(ExpectPooled(op, 1, window));
  RETURN_IF_ERROR(ExpectPooled(op, 2, window));
  op.Output(0, op.shape(0));
  if (op.shape(0).size() == 0) return Kernel();
  op.Scratch(window.channels * static_cast<int64_t>(sizeof(int64_t)));
  return Dispatch(kFloats + kIndices + Types<uint32_t, uint64_t>(), op.dtype(0),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [window, size = op.shape(0).size(),
                            pixels = window.output_pixels()](const Call& call) {
                      const int64_t channels = window.channels;
                      const T* const x = call.in<T>(0);
                      int64_t* const best = call.scratch<int64_t>();
                      std::fill_n(call.out<T>(0), size, 0);
                      for (int64_t p = 0; p < pixels; ++p) {
                        bool seen = false;
                        window.ForEachTap(p, [&](int64_t /*tap*/, int64_t source) {
                          for (int64_t c = 0, at = source * channels; c < channels; ++c, ++at) {
                            best[c] = !seen || x[at] > x[best[c]] ? at : best[c];
                          }
                          seen = true;
                        });
                        for (int64_t c = 0; seen && c < channels; ++c) {
                          T& sum = call.out<T>(0)[best[c]];
                          sum = kAdd(sum, call.in<T>(2)[p * channels + c]);
                        }
                      }
                    };
                  });
}

constexpr std::string_view kAvg =
    "orig_input_shape: int32, grad: T -> output: T; T: float, ksize: list(i), strides: list(i), "
    "padding: s, explicit_paddings: list(i) = [], data_format: s = 'NHWC'";
constexpr std::string_view kMax =
    "orig_input: T, orig_output: T, grad: T -> output: T; T: real, ksize: list(i), "
    "strides: list(i), padding: s, explicit_paddings: list(i) = [], data_format: s = 'NHWC'";

constexpr OpDef kOps[] = {
    {"AvgPoolGrad", kAvg, AvgPoolGrad, kWidenHalves},
    {"AvgPool3DGrad", kAvg, AvgPoolGrad, kWidenHalves},
    {"MaxPoolGrad", kMax, MaxPoolGrad, kWidenHalves | kWidenSmallIntegers},
    {"MaxPool3DGrad", kMax, MaxPoolGrad, kWidenHalves},
};

}  // namespace

OpTable PoolGradientOps() { return kOps; }

}  // namespace runnel::internal

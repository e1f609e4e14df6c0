// The ops of 8-bit graphs that choose among their input's levels: rectifiers, pools and moves.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/nn/quantized_range.h"
#include "kernels/nn/window.h"

namespace runnel::internal {
namespace {

constexpr auto In = Expansion::Input;

template <bool kToSix>
absl::StatusOr<Kernel> QuantizedRelu(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {1}));
  if (op.output_dtype(0) != op.dtype(0))
    return Invalid("out_type is ", op.output_dtype(0), " but must be the input's, ", op.dtype(0));
  OutputWithRange(op, op.shape(0));
  return Dispatch(Types<uint8_t, int32_t>(), PlainType(op.dtype(0)),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [size = op.shape(0).size()](const Call& call) {
                      const QuantizedRange range(call, 0, 1);
                      const auto low = static_cast<T>(range.Clamp(range.LevelOf(0)));
                      const auto high =
                          static_cast<T>(kToSix ? range.Clamp(range.LevelOf(6)) : range.highest());
                      std::transform(call.in<T>(0), call.in<T>(0) + size, call.out<T>(0),
                                     [=](T level) { return std::min(std::max(level, low), high); });
                      range.Write(call);
                    };
                  });
}

// The mean leaves the padding out, and rounds toward zero.
template <bool kMax>
absl::StatusOr<Kernel> QuantizedPool(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {1}));
  ASSIGN_OR_RETURN(const Window window, ReadPool(op, op.shape(0)));
  const Shape shape = window.OutputShape(window.channels);
  OutputWithRange(op, shape);
  const int64_t pixels = shape.size() == 0 ? 0 : window.output_pixels();
  if (pixels > 0) op.Scratch(window.channels * int64_t{sizeof(int64_t)});
  return Dispatch(
      Types<uint8_t, int8_t>(), PlainType(op.dtype(0)), [&]<class T>() -> absl::StatusOr<Kernel> {
        return [window, pixels](const Call& call) {
          const int64_t channels = window.channels;
          for (int64_t pixel = 0; pixel < pixels; ++pixel) {
            int64_t* const totals = call.scratch<int64_t>();
            std::fill_n(totals, channels, kMax ? std::numeric_limits<T>::min() : 0);
            int64_t taps = 0;
            window.ForEachTap(pixel, [&](int64_t, int64_t source) {
              const T* const x = call.in<T>(0) + source * channels;
              for (int64_t c = 0; c < channels; ++c)
                totals[c] = kMax ? std::max<int64_t>(totals[c], x[c]) : totals[c] + x[c];
              ++taps;
            });
            T* const y = call.out<T>(0) + pixel * channels;
            for (int64_t c = 0; c < channels; ++c)
              y[c] = static_cast<T>(kMax || taps == 0 ? totals[c] : totals[c] / taps);
          }
          QuantizedRange(call, 0, 1).Write(call);
        };
      });
}

absl::StatusOr<Kernel> QuantizedReshape(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectRanges(op, {2}));
  Expansion e;
  std::vector outputs = {e.Op("Reshape", {In(0), In(1)}), e.Reshape(In(2), {}),
                         e.Reshape(In(3), {})};
  return op.Expand(std::move(e), std::move(outputs));
}

// What holds zero and all the parts' ranges. For a signed type it is symmetric.
QuantizedRange JoinedRange(const Call& call, int parts) {
  float min = 0;
  float max = std::numeric_limits<float>::lowest();
  for (int i = 1; i <= parts; ++i) {
    min = std::min(min, *call.in<float>(parts + i));
    max = std::max(max, *call.in<float>(2 * parts + i));
  }
  const float reach = std::max(-min, std::abs(max));
  return call.dtype(1) == DType::kQuint8 ? QuantizedRange(call.dtype(1), min, max)
                                         : QuantizedRange(call.dtype(1), -reach, reach);
}

template <class T>
void Concatenate(const Call& call, int parts, int axis, const Shape& shape) {
  const QuantizedRange to = JoinedRange(call, parts);
  to.Write(call);
  if (shape.size() == 0) return;
  const int64_t rows = shape.size(0, axis);
  const int64_t width = shape.size() / rows;
  T* y = call.out<T>(0);
  for (int i = 1; i <= parts; ++i) {
    const QuantizedRange from(call.dtype(i), *call.in<float>(parts + i),
                              *call.in<float>(2 * parts + i));
    const bool same = from.min() == to.min() && from.max() == to.max();
    const int64_t count = call.shape(i).size() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      const T* const x = call.in<T>(i) + row * count;
      std::transform(x, x + count, y + row * width, [&](T level) {
        return same ? level : static_cast<T>(to.Encode(from.Decode(level)));
      });
    }
    y += count;
  }
}

absl::StatusOr<Kernel> QuantizedConcat(OpBuilder& op) {
  const int parts = (op.input_count() - 1) / 3;
  if (parts == 0) return Invalid("there is nothing to concatenate");
  for (int i = parts + 1; i < op.input_count(); ++i) {
    if (op.shape(i).size() != 1)
      return Invalid("input ", i, ", an end of a range, is ", op.shape(i),
                     " but must be one number");
  }
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(0));
  Shape shape = op.shape(1);
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
  for (int i = 2; i <= parts; ++i) {
    Shape fitting = shape;
    if (op.shape(i).rank() == shape.rank()) fitting[axis] = op.shape(i)[axis];
    if (op.shape(i) != fitting)
      return Invalid("cannot join ", op.shape(1), " and ", op.shape(i), " along axis ", axis);
    shape[axis] += fitting[axis];
    RETURN_IF_ERROR(CheckShape(op.dtype(1), shape));
  }
  OutputWithRange(op, shape);
  return Dispatch(Types<uint8_t, int32_t>(), PlainType(op.dtype(1)),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [=](const Call& call) { Concatenate<T>(call, parts, axis, shape); };
                  });
}

constexpr std::string_view kRelu =
    "features: Tinput, min_features: float32, max_features: float32 -> activations: out_type, "
    "min_activations: float32, max_activations: float32; Tinput: quint8|qint32, "
    "out_type: quint8|qint32 = quint8";

constexpr std::string_view kPool =
    "input: T, min_input: float32, max_input: float32 -> output: T, min_output: float32, "
    "max_output: float32; T: quint8|qint8, ksize: list(i), strides: list(i), padding: s, "
    "explicit_paddings: list(i) = []";

constexpr OpDef kOps[] = {
    {"QuantizedRelu", kRelu, QuantizedRelu<false>},
    {"QuantizedRelu6", kRelu, QuantizedRelu<true>},
    {"QuantizedAvgPool", kPool, QuantizedPool<false>},
    {"QuantizedMaxPool", kPool, QuantizedPool<true>},
    {"QuantizedReshape",
     "tensor: T, shape: index, input_min: float32, input_max: float32 -> output: T, "
     "output_min: float32, output_max: float32",
     QuantizedReshape},
    {"QuantizedConcat",
     "concat_dim: int32, values: N * T, input_mins: N * float32, input_maxes: N * float32 -> "
     "output: T, output_min: float32, output_max: float32; T: quint8|qint32",
     QuantizedConcat},
};

}  // namespace

OpTable QuantizedLayerOps() { return kOps; }

}  // namespace runnel::internal

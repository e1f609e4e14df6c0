// Projective transforms of images. Positions are float32, as TensorFlow's are.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/engine/arithmetic.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// What lies beyond an image's edge.
enum class Beyond { kConstant, kNearest, kReflect, kWrap };
constexpr std::string_view kFillModes[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};

// The position within an axis of `size` that `x` stands for.
float Fold(Beyond beyond, float x, float size) {
  const float last = size - 1;
  if (beyond == Beyond::kConstant || (x >= 0 && x <= last)) return x;
  if (size <= 1) return 0;
  if (beyond == Beyond::kReflect) {
    const float period = 2 * size;
    const bool before = x < 0;
    x -= period * std::trunc(x / period);
    if (before) {
      x = x < -size ? x + period : -x - 1;
    } else if (x >= size) {
      x = period - x - 1;
    }
  } else if (beyond == Beyond::kWrap) {
    x -= size * (std::trunc(x / last) - (x < 0 ? 1.0F : 0.0F));
  }
  return std::clamp(x, 0.0F, last);
}

template <class T>
T FromFloat(float x) {
  if constexpr (std::is_integral_v<T>) {
    return ToInteger<T>(x);
  } else {
    return x;
  }
}

struct Warp {
  Shape in;
  Shape out;
  Beyond beyond;
  bool bilinear;

  // Row `row` of the transform `t` of `image`.
  template <class T>
  void Row(const T* image, const float* t, int64_t row, T fill, T* to) const {
    const int64_t channels = in[3];
    const auto height = static_cast<float>(in[1]);
    const auto width = static_cast<float>(in[2]);
    const auto pixel = [&](float y, float x) -> const T* {
      if (!(y >= 0 && y < height && x >= 0 && x < width)) return nullptr;
      return image + (static_cast<int64_t>(y) * in[2] + static_cast<int64_t>(x)) * channels;
    };
    const auto v = static_cast<float>(row);
    for (int64_t column = 0; column < out[2]; ++column, to += channels) {
      const auto u = static_cast<float>(column);
      const float depth = t[6] * u + t[7] * v + 1;
      if (depth == 0) {
        std::fill_n(to, channels, fill);
        continue;
      }
      const float x = Fold(beyond, (t[0] * u + t[1] * v + t[2]) / depth, width);
      const float y = Fold(beyond, (t[3] * u + t[4] * v + t[5]) / depth, height);
      if (!bilinear) {
        const T* const from = pixel(std::round(y), std::round(x));
        from != nullptr ? std::copy_n(from, channels, to) : std::fill_n(to, channels, fill);
        continue;
      }
      const float left = std::floor(x);
      const float top = std::floor(y);
      const T* const corners[] = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                                  pixel(top + 1, left + 1)};
      for (int64_t c = 0; c < channels; ++c) {
        const auto at = [&](int k) {
          return static_cast<float>(corners[k] != nullptr ? corners[k][c] : fill);
        };
        const auto across = [&](int k) { return (left + 1 - x) * at(k) + (x - left) * at(k + 1); };
        to[c] = FromFloat<T>((top + 1 - y) * across(0) + (y - top) * across(2));
      }
    }
  }
};

absl::StatusOr<Kernel> ProjectiveTransform(OpBuilder& op) {
  constexpr int64_t kCoefficients = 8;
  RETURN_IF_ERROR(op.ExpectRank(0, "images", 4));
  const Shape& in = op.shape(0);
  const bool shared = op.shape(1) == Shape{1, kCoefficients};
  if (!shared && op.shape(1) != Shape{in[0], kCoefficients})
    return Invalid("transforms must be [1,8] or [", in[0], ",8] but is ", op.shape(1));
  ASSIGN_OR_RETURN(const Shape size, op.ShapeOf(2));
  if (size.rank() != 2 || std::min(size[0], size[1]) <= 0)
    return Invalid("output_shape must be a height and a width but is ", size);
  const bool given_fill = op.input_count() > 3;
  if (given_fill) RETURN_IF_ERROR(op.ExpectRank(3, "fill_value", 0));
  const std::string& method = op.String("interpolation");
  if (method != "NEAREST" && method != "BILINEAR")
    return Invalid("interpolation is \"", method, "\" but must be NEAREST or BILINEAR");
  const auto* const mode = std::ranges::find(kFillModes, op.String("fill_mode"));
  if (mode == std::end(kFillModes))
    return Invalid("fill_mode is \"", op.String("fill_mode"),
                   "\" but must be CONSTANT, NEAREST, REFLECT or WRAP");
  const Warp warp{in,
                  {in[0], size[0], size[1], in[3]},
                  static_cast<Beyond>(mode - kFillModes),
                  method == "BILINEAR"};
  RETURN_IF_ERROR(CheckShape(op.dtype(0), warp.out));
  op.Output(0, warp.out);
  const double row_cost = static_cast<double>(size[1]) * (15 + 2 * static_cast<double>(in[3]));
  op.ParallelCost(row_cost * static_cast<double>(warp.out.size(0, 2)));
  return Dispatch(
      kFloats + kIndices + Types<uint8_t>(), op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
        return [=](const Call& call) {
          const T fill = FromFloat<T>(given_fill ? *call.in<float>(3) : 0);
          call.ParallelFor(warp.out.size(0, 2), row_cost, [&](int64_t begin, int64_t end) {
            for (int64_t row = begin; row < end; ++row) {
              const int64_t image = row / warp.out[1];
              warp.Row(call.in<T>(0) + image * warp.in.size(1, 4),
                       call.in<float>(1) + (shared ? 0 : image * kCoefficients), row % warp.out[1],
                       fill, call.out<T>(0) + row * warp.out.size(2, 4));
            }
          });
        };
      });
}

constexpr OpDef kOps[] = {
    {"ImageProjectiveTransformV2",
     "images: dtype, transforms: float32, output_shape: int32 -> transformed_images: dtype; "
     "dtype: float|index|uint8, interpolation: s, fill_mode: s = 'CONSTANT'",
     ProjectiveTransform, kWidenHalves},
    {"ImageProjectiveTransformV3",
     "images: dtype, transforms: float32, output_shape: int32, fill_value: float32 -> "
     "transformed_images: dtype; dtype: float|index|uint8, interpolation: s, "
     "fill_mode: s = 'CONSTANT'",
     ProjectiveTransform, kWidenHalves},
};

}  // namespace

OpTable WarpOps() { return kOps; }

}  // namespace runnel::internal

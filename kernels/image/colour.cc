// Hue, saturation and contrast.

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

template <class T>
using Pixel = std::array<T, 3>;

// As a share of the colour circle, from red.
template <class T>
T HueOf(const Pixel<T>& rgb) {
  const auto [r, g, b] = rgb;
  const T value = std::max({r, g, b});
  const T range = value - std::min({r, g, b});
  if (!(range > 0)) return 0;
  const T sixths = r == value   ? (g - b) / range
                   : g == value ? (b - r) / range + 2
                                : (r - g) / range + 4;
  return sixths / 6 + (sixths < 0 ? 1 : 0);
}

// The colour of `hue` whose channels lie from `least` to `most`.
template <class T>
Pixel<T> OfHue(T hue, T least, T most) {
  const T sixths = 6 * hue;
  const auto level = [&](T share) { return least + (most - least) * std::clamp<T>(share, 0, 1); };
  return {level(std::abs(sixths - 3) - 1), level(2 - std::abs(sixths - 2)),
          level(2 - std::abs(sixths - 4))};
}

constexpr auto kToHsv = []<class T>(const Pixel<T>& rgb, T) -> Pixel<T> {
  const auto [least, most] = std::ranges::minmax(rgb);
  return {HueOf(rgb), most > 0 ? (most - least) / most : 0, most};
};

constexpr auto kToRgb = []<class T>(const Pixel<T>& hsv, T) {
  return OfHue<T>(hsv[0], (1 - hsv[1]) * hsv[2], hsv[2]);
};

constexpr auto kTurnHue = []<class T>(const Pixel<T>& rgb, T delta) {
  const auto [least, most] = std::ranges::minmax(rgb);
  const T hue = HueOf(rgb) + delta;
  return OfHue<T>(hue - std::floor(hue), least, most);
};

constexpr auto kSaturate = []<class T>(const Pixel<T>& rgb, T scale) {
  Pixel<T> hsv = kToHsv(rgb, scale);
  hsv[1] = std::clamp<T>(hsv[1] * scale, 0, 1);
  return kToRgb(hsv, scale);
};

// `f(pixel, amount)`, where the amount is input 1 if there is one.
template <auto types, auto f>
absl::StatusOr<Kernel> EachPixel(OpBuilder& op) {
  constexpr double kNanosecondsPerPixel = 8;
  const bool adjusts = op.input_count() > 1;
  RETURN_IF_ERROR(op.ExpectMinRank(0, "images", adjusts ? 3 : 1));
  if (adjusts) RETURN_IF_ERROR(op.ExpectRank(1, "the amount", 0));
  if (op.shape(0).back() != 3) return Invalid("images must have 3 channels but are ", op.shape(0));
  const int64_t count = op.shape(0).outer();
  op.Output(0, op.shape(0), MayOverwrite(0));
  op.ParallelCost(kNanosecondsPerPixel * static_cast<double>(count));
  return Dispatch(types, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=](const Call& call) {
      const T amount = adjusts ? *call.in<float>(1) : 0;
      call.ParallelFor(count, kNanosecondsPerPixel, [&](int64_t begin, int64_t end) {
        const T* const from = call.in<T>(0);
        T* const to = call.out<T>(0);
        for (int64_t i = 3 * begin; i < 3 * end; i += 3)
          std::ranges::copy(f(Pixel<T>{from[i], from[i + 1], from[i + 2]}, amount), to + i);
      });
    };
  });
}

absl::StatusOr<Kernel> AdjustContrast(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "images", 3));
  RETURN_IF_ERROR(op.ExpectRank(1, "contrast_factor", 0));
  Expansion e;
  const auto x = Expansion::Input(0);
  const auto mean = e.Op("Mean", {x, e.Ints(Dims{-3, -2})}, {{"keep_dims", true}});
  const auto spread = e.Op("Mul", {e.Op("Sub", {x, mean}), Expansion::Input(1)});
  const auto result = e.Op("AddV2", {spread, mean});
  return op.Expand(std::move(e), {result});
}

constexpr std::string_view kConvert = "images: T -> output: T; T: float";
constexpr std::string_view kAdjust = "images: T, amount: float32 -> output: T; T: float16|float32";

constexpr OpDef kOps[] = {
    {"RGBToHSV", kConvert, EachPixel<kFloats, kToHsv>, kWidenHalves},
    {"HSVToRGB", kConvert, EachPixel<kFloats, kToRgb>, kWidenHalves},
    {"AdjustHue", kAdjust, EachPixel<Types<float>{}, kTurnHue>, kWidenHalves},
    {"AdjustSaturation", kAdjust, EachPixel<Types<float>{}, kSaturate>, kWidenHalves},
    {"AdjustContrastv2", kAdjust, AdjustContrast, kWidenHalves},
};

}  // namespace

OpTable ColourOps() { return kOps; }

}  // namespace runnel::internal

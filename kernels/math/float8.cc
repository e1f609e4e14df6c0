#include "kernels/math/float8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

constexpr uint8_t kSign = 0x80;

struct Format {
  int fraction_bits;
  int bias;
  uint8_t largest;  // The code after it is the infinity, if there is one.
  uint8_t nan;
};

constexpr Format kE5M2 = {.fraction_bits = 2, .bias = 15, .largest = 0x7b, .nan = 0x7e};
constexpr Format kE4M3 = {.fraction_bits = 3, .bias = 7, .largest = 0x7e, .nan = 0x7f};

constexpr double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

template <Format kFormat>
constexpr std::array<float, 256> kNumbers = [] {
  std::array<float, 256> numbers = {};
  for (int code = 0; code < kSign; ++code) {
    const int exponent = code >> kFormat.fraction_bits;
    const int significand = code - (std::max(exponent - 1, 0) << kFormat.fraction_bits);
    const int scale = std::max(exponent, 1) - kFormat.bias - kFormat.fraction_bits;
    float number = static_cast<float>(significand * PowerOfTwo(scale));
    if (code > kFormat.largest) {
      constexpr bool kHasInfinity = kFormat.largest + 1 != kFormat.nan;
      number = kHasInfinity && code == kFormat.largest + 1
                   ? std::numeric_limits<float>::infinity()
                   : std::numeric_limits<float>::quiet_NaN();
    }
    numbers[code] = number;
    numbers[code | kSign] = -number;
  }
  return numbers;
}();

// With `truncate`, the bits of x's significand that a normal number has no room for are cleared.
template <Format kFormat>
uint8_t Encode(double x, bool truncate) {
  constexpr int kLostBits = 52 - kFormat.fraction_bits;
  const uint8_t sign = std::signbit(x) ? kSign : 0;
  if (std::isnan(x)) return sign | kFormat.nan;
  auto bits = std::bit_cast<uint64_t>(std::min(std::abs(x), PowerOfTwo(kFormat.bias + 2)));
  if (truncate) bits = bits >> kLostBits << kLostBits;
  // Below the least normal number, the steps stay as they are there.
  const int exponent = std::max(static_cast<int>(bits >> 52) - 1023, 1 - kFormat.bias);
  const double steps = std::bit_cast<double>(bits) * PowerOfTwo(kFormat.fraction_bits - exponent);
  const int code = ((exponent + kFormat.bias - 1) << kFormat.fraction_bits) +
                   static_cast<int>(std::nearbyint(steps));
  return sign | std::min(code, kFormat.largest + 1);
}

template <Format kFormat, class From>
void EncodeLoop(const ElementRun& run) {
  const auto* const x = static_cast<const From*>(run.in[0]);
  std::transform(
      x, x + run.count, static_cast<uint8_t*>(run.out),
      [truncate = run.attribute != 0](From number) { return Encode<kFormat>(number, truncate); });
}

template <Format kFormat>
void DecodeLoop(const ElementRun& run) {
  const auto* const x = static_cast<const uint8_t*>(run.in[0]);
  std::transform(x, x + run.count, static_cast<float*>(run.out),
                 [](uint8_t code) { return kNumbers<kFormat>[code]; });
}

// Null unless the other type is one that a cast goes straight to or from.
template <Format kFormat>
ElementLoop FindLoop(DType from, DType to) {
  if (from == DType::kFloat32) return EncodeLoop<kFormat, float>;
  if (from == DType::kFloat64) return EncodeLoop<kFormat, double>;
  return to == DType::kFloat32 ? DecodeLoop<kFormat> : nullptr;
}

}  // namespace

absl::StatusOr<Kernel> CastFloat8(OpBuilder& op) {
  const DType from = op.dtype(0);
  const DType to = op.output_dtype(0);
  const bool truncate = op.Bool("Truncate");
  const bool e5m2 = (IsFloat8(from) ? from : to) == DType::kFloat8E5M2;
  if (const ElementLoop loop = e5m2 ? FindLoop<kE5M2>(from, to) : FindLoop<kE4M3>(from, to))
    return Elementwise(op, loop, truncate ? 1 : 0);
  Expansion e;
  const auto result = e.Op("Cast", {e.Cast(Expansion::Input(0), DType::kFloat32)},
                           {{"DstT", to}, {"Truncate", truncate}});
  return op.Expand(std::move(e), {result});
}

}  // namespace runnel::internal

#include "core/dtype.h"

#include <bit>
#include <cmath>
#include <iterator>
#include <memory>
#include <string>

namespace runnel {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
};

constexpr size_t kHandleSize = sizeof(std::shared_ptr<void>);

// Indexed by DType.
constexpr TypeFacts kFacts[] = {
    {"invalid", 0},
    {"float32", 4},
    {"float64", 8},
    {"int32", 4},
    {"uint8", 1},
    {"int16", 2},
    {"int8", 1},
    {"string", sizeof(std::string)},
    {"complex64", 8},
    {"int64", 8},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2},
    {"qint16", 2},
    {"quint16", 2},
    {"uint16", 2},
    {"complex128", 16},
    {"float16", 2},
    {"resource", kHandleSize},
    {"variant", kHandleSize},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},
};

const TypeFacts& Facts(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kFacts[index < std::size(kFacts) ? index : 0];
}

// `bits >> shift`, rounded to nearest with ties to even.
uint32_t ShiftRounded(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

}  // namespace

std::string_view DTypeName(DType dtype) { return Facts(dtype).name; }

Float16::Float16(float value) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const float magnitude = std::abs(value);
  uint32_t rounded = 0;
  if (std::isnan(value)) {
    rounded = 0x7e00;
  } else if (magnitude >= 0x1p16F) {
    rounded = 0x7c00;
  } else if (magnitude < 0x1p-14F) {
    rounded = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    rounded = ShiftRounded(std::bit_cast<uint32_t>(magnitude) - kRebias, 13);
  }
  bits = static_cast<uint16_t>(rounded | (std::signbit(value) ? 0x8000 : 0));
}

Float16::operator float() const {
  const uint32_t exponent = bits >> 10 & 0x1f;
  const uint32_t fraction = bits & 0x3ff;
  const uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + 127 - 15;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

BFloat16::BFloat16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  bits = static_cast<uint16_t>(std::isnan(value) ? wide >> 16 | 0x40 : ShiftRounded(wide, 16));
}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

namespace internal {

size_t SizeOf(DType dtype) { return Facts(dtype).size; }

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t i = 1; i < std::size(kFacts); ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace internal
}  // namespace runnel

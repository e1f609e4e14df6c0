// The element types of tensors.

#ifndef RUNNEL_DTYPE_H_
#define RUNNEL_DTYPE_H_

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>

#include "runnel/export.h"

namespace runnel {

// The numbers are TensorFlow's.
enum class DType : int {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBFloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,  // A variable or a table. Cannot be fed or fetched.
  kVariant = 21,   // A tensor list. Cannot be fed or fetched.
  kUint32 = 22,
  kUint64 = 23,
  kFloat8E5M2 = 24,  // This and the next can be cast and moved, and have no arithmetic.
  kFloat8E4M3Fn = 25,
};

// NumPy's name where it has one: "float32", "int64", "string".
RUNNEL_API std::string_view DTypeName(DType dtype);

// The integer type that holds a quantized type's elements. Any other type is returned as it is.
constexpr DType PlainType(DType dtype) {
  switch (dtype) {
    case DType::kQint8:
      return DType::kInt8;
    case DType::kQuint8:
      return DType::kUint8;
    case DType::kQint16:
      return DType::kInt16;
    case DType::kQuint16:
      return DType::kUint16;
    case DType::kQint32:
      return DType::kInt32;
    default:
      return dtype;
  }
}

// IEEE 754 half precision. Conversion from float rounds to nearest, ties to even.
struct RUNNEL_API Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
  uint16_t bits;
};

// The upper half of a float. Conversion from float rounds to nearest, ties to even.
struct RUNNEL_API BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
  uint16_t bits;
};

// The DType whose elements are the C++ type T, or kInvalid.
// clang-format off
template <class T> inline constexpr DType kDTypeOf = DType::kInvalid;
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <> inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <> inline constexpr DType kDTypeOf<Float16> = DType::kFloat16;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::kBFloat16;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<std::string> = DType::kString;
template <> inline constexpr DType kDTypeOf<std::complex<float>> = DType::kComplex64;
template <> inline constexpr DType kDTypeOf<std::complex<double>> = DType::kComplex128;
// clang-format on

}  // namespace runnel

#endif  // RUNNEL_DTYPE_H_

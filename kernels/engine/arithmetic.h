// Arithmetic on single elements that is defined for every operand. The leaf loops use it on
// vectors.

#ifndef RUNNEL_KERNELS_ENGINE_ARITHMETIC_H_
#define RUNNEL_KERNELS_ENGINE_ARITHMETIC_H_

#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "runnel/dtype.h"

namespace runnel::internal {

template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
concept Half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// The type whose operators compute with a T: float for the halves, and for integers an unsigned
// type that wraps and is not promoted to int.
template <class T>
using Computed = std::conditional_t<std::is_integral_v<T>,
                                    std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>,
                                    std::conditional_t<Half<T>, float, T>>;

inline constexpr auto kAdd = []<class T>(const T& x, const T& y) {
  return static_cast<T>(static_cast<Computed<T>>(x) + static_cast<Computed<T>>(y));
};
inline constexpr auto kSubtract = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<Computed<T>>(x) - static_cast<Computed<T>>(y));
};
inline constexpr auto kMultiply = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<Computed<T>>(x) * static_cast<Computed<T>>(y));
};

// NaN if either operand is.
// NOLINTBEGIN(misc-redundant-expression)
inline constexpr auto kMaximum = []<class T>(T x, T y) {
  const std::conditional_t<Half<T>, float, T> a(x), b(y);
  return a < b || b != b ? y : x;
};
inline constexpr auto kMinimum = []<class T>(T x, T y) {
  const std::conditional_t<Half<T>, float, T> a(x), b(y);
  return b < a || b != b ? y : x;
};
// NOLINTEND(misc-redundant-expression)

// Integers round toward zero, and `y` is not zero. The lowest integer over -1 wraps.
inline constexpr auto kDivide = []<class T>(T x, T y) {
  if constexpr (std::signed_integral<T>) {
    if (y == -1) return kSubtract(T{0}, x);
  }
  return static_cast<T>(x / y);
};

inline constexpr auto kConjugate = []<class T>(T x) {
  if constexpr (Complex<T>) x = std::conj(x);
  return x;
};

// C++ leaves this undefined for a value that does not fit. TensorFlow has what x86 gives: the
// lowest int32 or int64, cut down to the width of the result.
template <std::integral To, std::floating_point From>
To ToInteger(From x) {
  using Via = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, int32_t>, int32_t, int64_t>;
  constexpr From kBound = -static_cast<From>(std::numeric_limits<Via>::min());
  if (std::is_same_v<To, uint64_t> && x >= kBound && x < 2 * kBound) return static_cast<To>(x);
  return static_cast<To>(std::abs(x) < kBound ? static_cast<Via>(x)
                                              : std::numeric_limits<Via>::min());
}

// For sizes that a model supplies. A result that overflows is too large for any tensor.
inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::numeric_limits<int64_t>::max() : sum;
}
inline int64_t SaturatingMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<int64_t>::max() : product;
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_ARITHMETIC_H_

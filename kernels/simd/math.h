// Mathematics on a scalar of any type, or on a vector of floats. Most of it is Eigen's, as
// TensorFlow's is, so the two round alike. All of it is inlined, so that the copies of the leaf
// loops share no symbol.

#ifndef RUNNEL_KERNELS_SIMD_MATH_H_
#define RUNNEL_KERNELS_SIMD_MATH_H_

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <type_traits>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/engine/arithmetic.h"

namespace runnel::internal::elementwise {

using Eigen::internal::pceil;
using Eigen::internal::pcos;
using Eigen::internal::pexp;
using Eigen::internal::pexpm1;
using Eigen::internal::pfloor;
using Eigen::internal::plog;
using Eigen::internal::plog1p;
using Eigen::internal::psin;
using Eigen::internal::psqrt;
using Eigen::internal::ptanh;

template <class T>
concept Vector = !std::is_class_v<T> && !std::is_arithmetic_v<T>;

// `value` as a T, in every lane.
template <class T>
[[gnu::always_inline]] inline T Number(double value) {
  if constexpr (Vector<T>) {
    return static_cast<float>(value) - T{};
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
[[gnu::always_inline]] inline T Negate(T x) {
  return std::is_integral_v<T> ? kSubtract(T{}, x) : static_cast<T>(-x);
}

template <class T>
[[gnu::always_inline]] inline T Abs(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x < 0 ? Negate(x) : x;
  } else {
    return Eigen::internal::pabs(x);
  }
}

// NaN stays NaN.
template <class T>
[[gnu::always_inline]] inline T Sign(T x) {
  if constexpr (Complex<T>) {
    return x == T{} ? x : x / std::abs(x);
  } else {
    return x > 0 ? Number<T>(1) : x < 0 ? Number<T>(-1) : Abs(x);
  }
}

// Ties go to even.
template <class T>
[[gnu::always_inline]] inline T Round(T x) {
  if constexpr (!std::is_integral_v<T>) x = Eigen::internal::print(x);
  return x;
}

// The exponent of an integer is not negative.
template <class T>
[[gnu::always_inline]] inline T Power(T x, T y) {
  if constexpr (Vector<T>) {
    return Eigen::internal::generic_pow(x, y);
  } else if constexpr (std::is_integral_v<T>) {
    T power = 1;
    for (; y > 0; y /= 2, x = kMultiply(x, x)) {
      if (y % 2 == 1) power = kMultiply(power, x);
    }
    return power;
  } else {
    return y == T{} ? T{1} : std::pow(x, y);
  }
}

// For a double, Eigen's give NaN at infinity.
template <class T>
[[gnu::always_inline]] inline T Erf(T x) {
  if constexpr (Vector<T>) {
    return Eigen::internal::perf(x);
  } else {
    return std::erf(x);
  }
}
template <class T>
[[gnu::always_inline]] inline T Erfc(T x) {
  if constexpr (Vector<T>) {
    return Eigen::internal::perfc(x);
  } else {
    return std::erfc(x);
  }
}

// The polynomial with these coefficients, the highest first.
template <class T, class... Floats>
[[gnu::always_inline]] inline T Polynomial(T x, float highest, Floats... others) {
  T sum = Number<T>(highest);
  ((sum = sum * x + others), ...);
  return sum;
}

// Adding this rounds to an integer, and leaves that, with the exponent's bias, in the low bits.
inline constexpr float kRounder = (3 << 22) + 127;

// 2^n, from n + kRounder.
template <Vector T>
[[gnu::always_inline]] inline T PowerOfTwo(T rounded) {
  return reinterpret_cast<T>(reinterpret_cast<decltype(rounded < 0)>(rounded) << 23);
}

// The exponential of a number that is not positive. For a vector that takes half the instructions
// of pexp(): e^x = 2^n e^r, where r is within ln(2) / 2 of zero. Denormal results are zero.
template <class T>
[[gnu::always_inline]] inline T ExpUpToOne(T x) {
  if constexpr (Vector<T>) {
    x = Eigen::internal::pmax(x, Number<T>(-88));  // Which gives its first operand if that is NaN.
    const T rounded = x * 1.44269504F + kRounder;
    const T n = rounded - kRounder;
    const T r = x - n * 0.693359375F + n * 2.12194440e-4F;  // The first product is exact.
    // Fitted by least squares, to a relative error of 4e-9.
    const T power = Polynomial(r, 1.37511503e-3F, 8.36898723e-3F, 4.16695443e-2F, 0.166665179F,
                               0.499999885F, 1.0F, 1.0F);
    return power * PowerOfTwo(rounded);
  } else {
    return std::exp(x);
  }
}

// 2^x for a vector that is not positive, to a relative error of 1e-7 before rounding. It is cheaper
// again than ExpUpToOne(), since the fraction of x is exact.
template <Vector T>
[[gnu::always_inline]] inline T Exp2UpToOne(T x) {
#if defined(__AVX512DQ__)
  const T fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(Polynomial(fraction, 1.8671619e-3F, 9.01696268e-3F, 5.57999618e-2F,
                                     0.240164437F, 0.693151313F, 1.0F),
                          x);
#else
  x = Eigen::internal::pmax(x, Number<T>(-127));
  const T rounded = x + kRounder;
  return Polynomial(x - (rounded - kRounder), 1.32647573e-3F, 9.67152327e-3F, 5.55073377e-2F,
                    0.240222419F, 0.693146978F, 1.0F) *
         PowerOfTwo(rounded);
#endif
}

// With one division, where Eigen's takes two.
template <class T>
[[gnu::always_inline]] inline T Sigmoid(T x) {
  if constexpr (Complex<T>) {
    return T{1} / (T{1} + std::exp(-x));
  } else {
    const T power = ExpUpToOne(-Abs(x));
    return (x < 0 ? power : Number<T>(1)) / (1 + power);
  }
}

// The chance that a standard normal variable is below x.
template <class T>
[[gnu::always_inline]] inline T NormalCdf(T x) {
  if constexpr (Vector<T>) {
    // A minimax fit to the logarithm of the tail, which goes on falling for ever. The error is
    // under 9e-8, and under 1e-4 of the tail itself as far as 5.
    const T tail = Exp2UpToOne(Polynomial(Abs(x), -7.98092344e-07F, 1.3805603e-05F,
                                          -6.02967957e-05F, -0.000446483027F, 0.00746484753F,
                                          -0.0527619757F, -0.459129035F, -1.15111268F, -1.0F));
    return x < 0 ? tail : 1 - tail;
  } else {
    return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
  }
}

}  // namespace runnel::internal::elementwise

#endif  // RUNNEL_KERNELS_SIMD_MATH_H_

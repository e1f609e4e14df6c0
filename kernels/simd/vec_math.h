// Functions of a Vec. Most are Eigen's, as TensorFlow's are, so the two round alike.

#ifndef RUNNEL_KERNELS_SIMD_VEC_MATH_H_
#define RUNNEL_KERNELS_SIMD_VEC_MATH_H_

#include <Eigen/Core>

#include "kernels/simd/vec.h"

namespace runnel::internal::RUNNEL_ISA {

#if defined(__AVX512F__)
using Packet = Eigen::internal::Packet16f;
#elif defined(__AVX2__)
using Packet = Eigen::internal::Packet8f;
#else
using Packet = Eigen::internal::Packet4f;
#endif

RUNNEL_INLINE Vec Abs(Vec x) { return Eigen::internal::pabs<Packet>(x); }
RUNNEL_INLINE Vec Ceil(Vec x) { return Eigen::internal::pceil<Packet>(x); }
RUNNEL_INLINE Vec Exp(Vec x) { return Eigen::internal::pexp<Packet>(x); }
RUNNEL_INLINE Vec Floor(Vec x) { return Eigen::internal::pfloor<Packet>(x); }
RUNNEL_INLINE Vec Log(Vec x) { return Eigen::internal::plog<Packet>(x); }
RUNNEL_INLINE Vec Sqrt(Vec x) { return Eigen::internal::psqrt<Packet>(x); }
RUNNEL_INLINE Vec Tanh(Vec x) { return Eigen::internal::ptanh<Packet>(x); }

// Exp() of numbers that are not positive, in half the instructions: e^x = 2^n e^r, where r is
// within ln(2) / 2 of zero. Results that would be denormal are zero.
RUNNEL_INLINE Vec ExpUpToOne(Vec x) {
  // Adding this rounds to an integer, and leaves that, with the exponent's bias, in the low bits.
  constexpr float kRounder = (3 << 22) + 127;
  x = FastMax(Splat(-88), x);
  const Vec rounded = x * 1.44269504F + kRounder;
  const Vec n = rounded - kRounder;
  const Vec r = x - n * 0.693359375F + n * 2.12194440e-4F;  // The first product is exact.
  // Fitted by least squares, to a relative error of 4e-9.
  constexpr float kTerms[] = {8.36898723e-3F, 4.16695443e-2F, 0.166665179F, 0.499999885F, 1, 1};
  Vec power = Splat(1.37511503e-3F);
  RUNNEL_UNROLL for (const float term : kTerms) power = power * r + term;
  return power * reinterpret_cast<Vec>(reinterpret_cast<Mask>(rounded) << 23);
}

// With one division, where Eigen's takes two.
RUNNEL_INLINE Vec Sigmoid(Vec x) {
  const Vec power = ExpUpToOne(-Abs(x));
  return (x < 0 ? power : Splat(1)) / (1 + power);
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_VEC_MATH_H_

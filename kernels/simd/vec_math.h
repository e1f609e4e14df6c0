// Functions of a Vec. They are Eigen's, as TensorFlow's are, so the two round alike.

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
RUNNEL_INLINE Vec Sigmoid(Vec x) {
  return Eigen::internal::scalar_logistic_op<float>().packetOp<Packet>(x);
}

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_VEC_MATH_H_

// How words become uniform and normal numbers, which is as in TensorFlow.

#ifndef RUNNEL_KERNELS_RANDOM_NUMBERS_H_
#define RUNNEL_KERNELS_RANDOM_NUMBERS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "core/dtype.h"
#include "kernels/random/philox.h"

namespace runnel::internal {

// In [0, 1): random bits as the fraction of a number in [1, 2), less one.
template <class T>
T Unit(Philox& words) {
  if constexpr (std::is_same_v<T, double>) {
    const uint64_t upper = words.Next() & 0xFFFFF;
    return std::bit_cast<double>(uint64_t{1023} << 52 | upper << 32 | words.Next()) - 1;
  } else {
    constexpr int kBits = std::is_same_v<T, float> ? 23 : std::is_same_v<T, Float16> ? 10 : 7;
    return T(static_cast<float>(words.Next() % (1U << kBits)) / (1U << kBits));
  }
}

// Two independent standard normal numbers, by the Box-Muller transform.
template <class T>
auto NormalPair(Philox& words) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const Real radius = std::sqrt(-2 * std::log(std::max<Real>(Unit<Real>(words), 1e-7)));
  const auto angle = static_cast<Real>(2 * std::numbers::pi * Unit<Real>(words));
  return std::array<Real, 2>{radius * std::sin(angle), radius * std::cos(angle)};
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_RANDOM_NUMBERS_H_

// The transpositions that kernels make through strides. An empty permutation means none.

#ifndef RUNNEL_KERNELS_DENSE_PERMUTATION_H_
#define RUNNEL_KERNELS_DENSE_PERMUTATION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include "core/shape.h"

namespace runnel::internal {

inline bool IsPermutation(const Dims& permutation, int rank, bool keeps_last) {
  if (permutation.empty()) return true;
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return std::ranges::is_permutation(permutation, axes) &&
         (!keeps_last || permutation.back() == rank - 1);
}

// One number for each dimension of a tensor, for its transpose.
inline Dims Permuted(std::span<const int64_t> values, const Dims& permutation) {
  Dims permuted(values.begin(), values.end());
  for (size_t i = 0; i < permutation.size(); ++i) permuted[i] = values[permutation[i]];
  return permuted;
}

// The strides of a tensor whose transpose is stored, with the shape `stored`.
inline Dims StridesBefore(const Dims& permutation, const Shape& stored) {
  Dims strides = stored.Strides();
  for (int i = 0; i < std::ssize(permutation); ++i)
    strides[permutation[i]] = stored.size(i + 1, stored.rank());
  return strides;
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_PERMUTATION_H_

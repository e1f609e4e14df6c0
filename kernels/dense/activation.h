#ifndef RUNNEL_KERNELS_DENSE_ACTIVATION_H_
#define RUNNEL_KERNELS_DENSE_ACTIVATION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/dense/map.h"

namespace runnel::internal {

// An elementwise program that a product or a convolution runs over its own output, in place.
class Activation {
 public:
  // Each input of the program is one number, or one for each channel, or empty for that output.
  Activation(MapProgram program, std::vector<std::vector<float>> inputs, int64_t channels);

  int64_t channels() const { return channels_; }
  double nanoseconds(int64_t floats) const;
  std::string ToString() const { return program_.ToString(); }

  // To `columns` channels, from channel `first` on, which is at `data` in the first of `rows`.
  void Apply(float* data, int64_t stride, int64_t rows, int64_t first, int64_t columns) const;

  // To `rows` whole rows.
  void Apply(float* data, int64_t rows) const { Apply(data, channels_, rows, 0, channels_); }

 private:
  void ApplyInTiles(float* data, int64_t stride, int64_t rows, int64_t first,
                    int64_t columns) const;

  MapProgram program_;
  int64_t channels_;
  // Short rows would leave vectors partly empty, so this many of them run as one.
  int64_t joined_rows_;
  std::vector<std::vector<float>> inputs_;  // Those for each channel are repeated as often.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_ACTIVATION_H_

// Discrete Fourier transforms of any length, in O(n log n) and double precision. A plan is
// immutable, so threads may share it, each with its own work space.

#ifndef RUNNEL_KERNELS_MEDIA_FFT_H_
#define RUNNEL_KERNELS_MEDIA_FFT_H_

#include <cstdint>
#include <vector>

#include "core/dtype.h"
#include "core/status.h"

namespace runnel::internal {

// Fails for a length whose plan would take hundreds of megabytes.
absl::Status CheckFftLength(int64_t length);

class Fft {
 public:
  explicit Fft(int64_t length);  // At least 1.

  int64_t work_size() const { return (chirp_.empty() ? 1 : 2) * std::ssize(twiddles_); }
  double nanoseconds() const;

  // Replaces `data` with its forward transform.
  void Transform(Complex128* data, Complex128* work) const;

 private:
  // For the length of `twiddles_`.
  void TransformPowerOfTwo(Complex128* data, Complex128* work) const;

  std::vector<Complex128> twiddles_;
  // For other lengths, Bluestein's algorithm: a convolution with a chirp.
  std::vector<Complex128> chirp_;
  std::vector<Complex128> chirp_spectrum_;
};

// The transform of real samples. An even length takes a complex transform of half that.
class RealFft {
 public:
  explicit RealFft(int64_t length);  // At least 1.

  int64_t bins() const { return length_ / 2 + 1; }
  int64_t work_size() const { return length_ + 1 + fft_.work_size(); }
  double nanoseconds() const { return fft_.nanoseconds() + 2 * static_cast<double>(length_); }

  // `work` starts with the samples, as doubles, and ends up starting with the bins.
  void Transform(Complex128* work) const;

 private:
  int64_t length_;
  Fft fft_;
  std::vector<Complex128> twiddles_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_MEDIA_FFT_H_

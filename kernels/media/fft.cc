#include "kernels/media/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace runnel::internal {
namespace {

// Over four minutes of speech at 16 kHz in one transform.
constexpr int64_t kMaxFftLength = int64_t{1} << 22;

// The standard product also checks for infinities, which costs as much again.
Complex128 Times(Complex128 a, Complex128 b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex128 TimesMinusI(Complex128 z) { return {z.imag(), -z.real()}; }

// exp(-2 pi i k / n).
Complex128 Root(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

std::vector<Complex128> Roots(int64_t count, int64_t n) {
  std::vector<Complex128> roots(count);
  for (int64_t k = 0; k < count; ++k) roots[k] = Root(k, n);
  return roots;
}

}  // namespace

absl::Status CheckFftLength(int64_t length) {
  if (length <= kMaxFftLength) return absl::OkStatus();
  return PastLimit("a Fourier transform of length ", length, " is above the limit of ",
                   kMaxFftLength);
}

Fft::Fft(int64_t length) {
  const bool direct = std::has_single_bit<uint64_t>(length);
  const int64_t size =
      direct ? length : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  twiddles_ = Roots(size, size);
  if (direct) return;
  chirp_.resize(length);
  chirp_spectrum_.resize(size);
  for (int64_t k = 0; k < length; ++k) {
    chirp_[k] = Root(k * k % (2 * length), 2 * length);
    chirp_spectrum_[k] = chirp_spectrum_[(size - k) % size] =
        std::conj(chirp_[k]) / static_cast<double>(size);
  }
  std::vector<Complex128> work(size);
  TransformPowerOfTwo(chirp_spectrum_.data(), work.data());
}

double Fft::nanoseconds() const {
  const auto size = static_cast<double>(work_size());
  return size * (1 + std::log2(size));
}

// Stockham's ordering passes between two buffers, and needs no bit reversal.
void Fft::TransformPowerOfTwo(Complex128* data, Complex128* work) const {
  const int64_t size = std::ssize(twiddles_);
  const int64_t quarter = size / 4;
  Complex128* from = data;
  Complex128* to = work;
  int64_t stride = 1;
  for (; stride <= quarter; stride *= 4, std::swap(from, to)) {
    for (int64_t first = 0; first < quarter; first += stride) {
      const Complex128 w1 = twiddles_[first];
      const Complex128 w2 = twiddles_[2 * first];
      const Complex128 w3 = twiddles_[3 * first];
      const Complex128* __restrict const x = from + first;
      Complex128* __restrict const y = to + 4 * first;
      for (int64_t q = 0; q < stride; ++q) {
        const Complex128 even_sum = x[q] + x[q + 2 * quarter];
        const Complex128 even_difference = x[q] - x[q + 2 * quarter];
        const Complex128 odd_sum = x[q + quarter] + x[q + 3 * quarter];
        const Complex128 odd_difference = TimesMinusI(x[q + quarter] - x[q + 3 * quarter]);
        y[q] = even_sum + odd_sum;
        y[q + stride] = Times(even_difference + odd_difference, w1);
        y[q + 2 * stride] = Times(even_sum - odd_sum, w2);
        y[q + 3 * stride] = Times(even_difference - odd_difference, w3);
      }
    }
  }
  if (stride < size) {  // An odd power leaves a pass of radix 2.
    for (int64_t q = 0; q < stride; ++q) {
      const Complex128 a = from[q];
      const Complex128 b = from[q + stride];
      data[q] = a + b;
      data[q + stride] = a - b;
    }
  } else if (from != data) {
    std::copy_n(from, size, data);
  }
}

void Fft::Transform(Complex128* data, Complex128* work) const {
  if (chirp_.empty()) return TransformPowerOfTwo(data, work);
  const int64_t length = std::ssize(chirp_);
  const int64_t size = std::ssize(twiddles_);
  for (int64_t k = 0; k < size; ++k) work[k] = k < length ? Times(data[k], chirp_[k]) : 0;
  TransformPowerOfTwo(work, work + size);
  // The inverse transform is the forward one between two conjugations.
  for (int64_t k = 0; k < size; ++k) work[k] = std::conj(Times(work[k], chirp_spectrum_[k]));
  TransformPowerOfTwo(work, work + size);
  for (int64_t k = 0; k < length; ++k) data[k] = Times(std::conj(work[k]), chirp_[k]);
}

RealFft::RealFft(int64_t length)
    : length_(length),
      fft_(length % 2 == 0 ? length / 2 : length),
      twiddles_(Roots(length / 4 + 1, length)) {}

void RealFft::Transform(Complex128* work) const {
  if (length_ % 2 != 0) {
    for (int64_t k = length_ - 1; k >= 0; --k)
      work[k] = Complex128(reinterpret_cast<double*>(work)[k]);
    return fft_.Transform(work, work + length_);
  }
  // The even samples are the real parts and the odd ones the imaginary parts. The symmetry of a
  // real signal's spectrum then separates the two.
  const int64_t half = length_ / 2;
  fft_.Transform(work, work + half);
  work[half] = work[0];
  for (int64_t k = 0; k <= half / 2; ++k) {
    const Complex128 mirrored = std::conj(work[half - k]);
    const Complex128 even = 0.5 * (work[k] + mirrored);
    const Complex128 odd = Times(0.5 * TimesMinusI(work[k] - mirrored), twiddles_[k]);
    work[k] = even + odd;
    work[half - k] = std::conj(even - odd);
  }
}

}  // namespace runnel::internal

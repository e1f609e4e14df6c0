// The features that speech models take: spectrograms and mel-frequency cepstral coefficients.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/media/fft.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Takes [samples, channels] to [channels, frames, bins], through a periodic Hann window that is
// padded to a power of two.
absl::StatusOr<Kernel> AudioSpectrogram(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 2));
  const int64_t samples = op.shape(0)[0];
  const int64_t channels = op.shape(0)[1];
  const int64_t width = op.Int("window_size");
  const int64_t stride = op.Int("stride");
  if (width < 2 || stride < 1)
    return Invalid("window_size and stride are ", width, " and ", stride,
                   " but must be at least 2 and 1");
  RETURN_IF_ERROR(CheckFftLength(width));
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(width));
  const int64_t frames = samples < width ? 0 : (samples - width) / stride + 1;
  op.Output(0, {channels, frames, length / 2 + 1});
  if (op.shapes_only() || channels * frames == 0) return Kernel();

  std::vector<double> window(width);
  for (int64_t i = 0; i < width; ++i)
    window[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                                     static_cast<double>(width));
  RealFft fft(length);
  op.Scratch(op.threads() * fft.work_size() * static_cast<int64_t>(sizeof(Complex128)));
  op.ParallelCost(fft.nanoseconds() * static_cast<double>(channels * frames));
  return [=, window = std::move(window), fft = std::move(fft),
          squared = op.Bool("magnitude_squared")](const Call& call) {
    call.ParallelForLanes(
        channels * frames, fft.nanoseconds(), [&](int64_t begin, int64_t end, int lane) {
          Complex128* const work = call.scratch<Complex128>() + lane * fft.work_size();
          auto* const frame = reinterpret_cast<double*>(work);
          const int64_t bins = fft.bins();
          for (int64_t row = begin; row < end; ++row) {
            const float* const x =
                call.in<float>(0) + row % frames * stride * channels + row / frames;
            for (int64_t i = 0; i < width; ++i) frame[i] = x[i * channels] * window[i];
            std::fill(frame + width, frame + length, 0);
            fft.Transform(work);
            float* const out = call.out<float>(0) + row * bins;
            for (int64_t k = 0; k < bins; ++k) {
              const auto power = static_cast<float>(work[k].real() * work[k].real() +
                                                    work[k].imag() * work[k].imag());
              out[k] = squared ? power : std::sqrt(power);
            }
          }
        });
  };
}

// Speech models use 20 to 128. The cosine table grows with the square.
constexpr int64_t kMaxMelChannels = 2048;

// Keeps the logarithm of silence finite.
constexpr double kEnergyFloor = 1e-12;

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// Triangular filters evenly spaced in mels. Each bin of a spectrum lies between the peaks of two,
// and is shared between them.
struct Filterbank {
  struct Share {
    int64_t upper;  // The filter whose peak is above the bin, which may be one past the last.
    double lower_weight;
  };

  // Fills `shares` from the first bin in range, and returns that bin and the one after the last.
  absl::StatusOr<std::pair<int64_t, int64_t>> Lay(int32_t sample_rate,
                                                  std::span<Share> shares) const {
    const double bin_hertz = 0.5 * sample_rate / static_cast<double>(shares.size() - 1);
    if (sample_rate <= 0 || high / bin_hertz >= static_cast<double>(shares.size())) {
      return Invalid("upper_frequency_limit, ", high, ", is above half of the sample rate, ",
                     sample_rate);
    }
    const auto first = static_cast<int64_t>(1.5 + low / bin_hertz);
    const int64_t end = static_cast<int64_t>(high / bin_hertz) + 1;
    const double origin = Mel(low);
    const double spacing = (Mel(high) - origin) / static_cast<double>(channels + 1);
    const auto peak = [&](int64_t filter) {
      return origin + spacing * static_cast<double>(filter + 1);
    };
    for (int64_t bin = first, upper = 0; bin < end; ++bin) {
      const double mel = Mel(static_cast<double>(bin) * bin_hertz);
      while (upper < channels && peak(upper) < mel) ++upper;
      shares[bin] = {upper, (peak(upper) - mel) / spacing};
    }
    return std::pair(first, end);
  }

  int64_t channels;
  double low;
  double high;
};

// Takes squared magnitudes, [channels, frames, bins], to [channels, frames, coefficients].
absl::StatusOr<Kernel> Mfcc(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "spectrogram", 3));
  RETURN_IF_ERROR(op.ExpectRank(1, "sample_rate", 0));
  const Shape& shape = op.shape(0);
  const int64_t bins = shape[2];
  const Filterbank bank{op.Int("filterbank_channel_count"), op.Float("lower_frequency_limit"),
                        op.Float("upper_frequency_limit")};
  const int64_t count = op.Int("dct_coefficient_count");
  if (bins < 2) return Invalid("the spectrogram, ", shape, ", must have two bins or more");
  if (!(bank.low >= 0 && bank.low < bank.high))
    return Invalid("the frequencies from ", bank.low, " to ", bank.high, " are no range");
  if (count < 1 || count > bank.channels || bank.channels > kMaxMelChannels) {
    return Invalid("cannot take ", count, " coefficients from ", bank.channels,
                   " filters, of which the limit is ", kMaxMelChannels);
  }
  op.Output(0, {shape[0], shape[1], count});
  if (op.shapes_only() || shape.size() == 0) return Kernel();

  std::vector<double> cosines;  // The DCT-II, as [filters, coefficients].
  const auto filters = static_cast<double>(bank.channels);
  for (int64_t j = 0; j < bank.channels; ++j) {
    for (int64_t i = 0; i < count; ++i) {
      cosines.push_back(std::sqrt(2 / filters) *
                        std::cos(std::numbers::pi / filters * static_cast<double>(i) *
                                 (static_cast<double>(j) + 0.5)));
    }
  }
  // A lane holds the energies, with a spare filter at each end, and then the coefficients.
  const int64_t lane_size = bank.channels + 2 + count;
  const int64_t shares_bytes = bins * static_cast<int64_t>(sizeof(Filterbank::Share));
  op.Scratch(shares_bytes + op.threads() * lane_size * static_cast<int64_t>(sizeof(double)));
  const double frame_cost =
      2 * static_cast<double>(bins) + filters * (8 + 0.3 * static_cast<double>(count));
  op.ParallelCost(frame_cost * static_cast<double>(shape.outer()));
  return
      [=, cosines = std::move(cosines), frames = shape.outer()](const Call& call) -> absl::Status {
        const std::span shares(call.scratch<Filterbank::Share>(), bins);
        ASSIGN_OR_RETURN(const auto range, bank.Lay(*call.in<int32_t>(1), shares));
        call.ParallelForLanes(frames, frame_cost, [&](int64_t begin, int64_t end, int lane) {
          double* const energies =
              reinterpret_cast<double*>(call.scratch() + shares_bytes) + lane * lane_size;
          double* const sums = energies + bank.channels + 2;
          for (int64_t frame = begin; frame < end; ++frame) {
            std::fill_n(energies, lane_size, 0);
            const float* const power = call.in<float>(0) + frame * bins;
            for (int64_t bin = range.first; bin < range.second; ++bin) {
              const double magnitude = std::sqrt(power[bin]);
              const double lower = magnitude * shares[bin].lower_weight;
              energies[shares[bin].upper] += lower;
              energies[shares[bin].upper + 1] += magnitude - lower;
            }
            for (int64_t j = 0; j < bank.channels; ++j) {
              const double level = std::log(std::max(energies[j + 1], kEnergyFloor));
              for (int64_t i = 0; i < count; ++i) sums[i] += level * cosines[j * count + i];
            }
            std::copy_n(sums, count, call.out<float>(0) + frame * count);
          }
        });
        return absl::OkStatus();
      };
}

constexpr OpDef kOps[] = {
    {"AudioSpectrogram",
     "input: float32 -> spectrogram: float32; window_size: i, stride: i, "
     "magnitude_squared: b = false",
     AudioSpectrogram},
    {"Mfcc",
     "spectrogram: float32, sample_rate: int32 -> output: float32; "
     "upper_frequency_limit: f = 4000, lower_frequency_limit: f = 20, "
     "filterbank_channel_count: i = 40, dct_coefficient_count: i = 13",
     Mfcc},
};

}  // namespace

OpTable AudioOps() { return kOps; }

}  // namespace runnel::internal

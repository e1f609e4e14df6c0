// Reading 16-bit PCM WAV files.

#ifndef RUNNEL_FORMATS_WAV_H_
#define RUNNEL_FORMATS_WAV_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/status.h"

namespace runnel::internal {

struct Wav {
  int64_t channels;
  uint32_t sample_rate;
  std::string_view samples;  // Within the file's bytes.

  int64_t frames() const { return std::ssize(samples) / (channels * int64_t{sizeof(int16_t)}); }

  // In [-1, 1).
  float At(int64_t frame, int64_t channel) const {
    int16_t sample = 0;
    std::memcpy(&sample, &samples[(frame * channels + channel) * sizeof(sample)], sizeof(sample));
    return static_cast<float>(sample) / 32768;
  }
};

absl::StatusOr<Wav> ParseWav(std::string_view bytes);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_WAV_H_

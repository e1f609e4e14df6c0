// Reading 16-bit PCM WAV files.

#include <algorithm>
#include <cstring>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

// The start of a "fmt " chunk, which is little-endian like every host.
struct Format {
  uint16_t encoding;
  uint16_t channels;
  uint32_t sample_rate;
  uint32_t bytes_per_second;
  uint16_t bytes_per_frame;
  uint16_t bits_per_sample;
};

constexpr uint16_t kPcm = 1;
constexpr size_t kFileHeaderSize = 12;  // "RIFF", a size, "WAVE".
constexpr size_t kChunkHeaderSize = 8;  // A name and a size.

template <class T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

struct Wav {
  Format format;
  std::string_view samples;

  int64_t frames() const { return std::ssize(samples) / format.bytes_per_frame; }
  float At(int64_t frame, int64_t channel) const {
    return static_cast<float>(Load<int16_t>(&samples[(frame * format.channels + channel) * 2])) /
           32768;
  }
};

absl::Status CheckFormat(const Format& format) {
  if (format.encoding != kPcm || format.bits_per_sample != 16) {
    return Invalid("only 16-bit PCM is supported, but the WAV file has encoding ", format.encoding,
                   " with ", format.bits_per_sample, " bits");
  }
  if (format.channels == 0 || format.bytes_per_frame != 2 * format.channels) {
    return Invalid("the WAV file has ", format.bytes_per_frame, " bytes a frame for ",
                   format.channels, " channels");
  }
  return absl::OkStatus();
}

absl::StatusOr<Wav> ParseWav(std::string_view bytes) {
  if (bytes.size() < kFileHeaderSize || !bytes.starts_with("RIFF") ||
      bytes.substr(8, 4) != "WAVE") {
    return Invalid("the contents are not a WAV file, which starts with RIFF and WAVE");
  }
  bytes.remove_prefix(kFileHeaderSize);
  std::optional<Format> format;
  while (bytes.size() >= kChunkHeaderSize) {
    const std::string_view name = bytes.substr(0, 4);
    const size_t size = Load<uint32_t>(bytes.data() + 4);
    bytes.remove_prefix(kChunkHeaderSize);
    if (size > bytes.size())
      return Invalid("the WAV file is cut short: a chunk of ", size, " bytes has only ",
                     bytes.size());
    if (name == "fmt " && size >= sizeof(Format)) {
      format = Load<Format>(&bytes.front());
      RETURN_IF_ERROR(CheckFormat(*format));
    } else if (name == "data" && format) {
      return Wav{*format, bytes.substr(0, size)};
    }
    bytes.remove_prefix(std::min(size + size % 2, bytes.size()));
  }
  return Invalid("the WAV file has no ", format ? "data" : "format", " chunk");
}

// Missing samples are silence, and missing channels repeat the last.
absl::StatusOr<Kernel> DecodeWav(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "contents", 0));
  const int64_t wanted_frames = op.Int("desired_samples");
  const int64_t wanted_channels = op.Int("desired_channels");
  const bool fixed = wanted_frames != -1 && wanted_channels != -1;
  fixed ? op.Output(0, {wanted_frames, wanted_channels}) : op.Dynamic(0);
  op.Output(1, {});
  return [=](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Wav wav, ParseWav(*call.in<std::string>(0)));
    const int64_t frames = wanted_frames == -1 ? wav.frames() : wanted_frames;
    const int64_t channels = wanted_channels == -1 ? wav.format.channels : wanted_channels;
    ASSIGN_OR_RETURN(float* const out,
                     fixed ? call.out<float>(0) : call.Allocate<float>(0, {frames, channels}));
    const int64_t present = std::min(frames, wav.frames());
    for (int64_t c = 0; c < channels && present > 0; ++c) {
      const int64_t source = std::min<int64_t>(c, wav.format.channels - 1);
      for (int64_t f = 0; f < present; ++f) out[f * channels + c] = wav.At(f, source);
    }
    std::fill(out + present * channels, out + frames * channels, 0);
    *call.out<int32_t>(1) = static_cast<int32_t>(wav.format.sample_rate);
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"DecodeWav",
     "contents: string -> audio: float32, sample_rate: int32; desired_channels: i = -1, "
     "desired_samples: i = -1",
     DecodeWav},
};

}  // namespace

OpTable WavOps() { return kOps; }

}  // namespace runnel::internal

#include "formats/wav.h"

#include <algorithm>
#include <optional>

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

}  // namespace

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
      return Wav{format->channels, format->sample_rate, bytes.substr(0, size)};
    }
    bytes.remove_prefix(std::min(size + size % 2, bytes.size()));
  }
  return Invalid("the WAV file has no ", format ? "data" : "format", " chunk");
}

}  // namespace runnel::internal

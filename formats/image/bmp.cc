// Uncompressed BMP. As in TensorFlow, a byte for each pixel is a grey level, whatever the palette.

#include <cstdlib>
#include <cstring>

#include "formats/image/image.h"

namespace runnel::internal {
namespace {

constexpr size_t kHeaderBytes = 34;  // Up to the last field that is read.

template <class T>
int64_t Field(std::string_view file, size_t offset) {
  T value;
  std::memcpy(&value, file.data() + offset, sizeof(value));
  return value;
}

}  // namespace

absl::StatusOr<Value> DecodeBmp(std::string_view file, int channels, Allocator* allocator) {
  if (file.size() < kHeaderBytes) return Invalid("the BMP image is cut short");
  const int64_t start = Field<uint32_t>(file, 10);
  const int64_t width = Field<int32_t>(file, 18);
  const bool top_down = Field<int32_t>(file, 22) < 0;
  const int64_t height = std::abs(Field<int32_t>(file, 22));
  const int64_t bits = Field<uint16_t>(file, 28);
  if (bits != 8 && bits != 24 && bits != 32)
    return Unsupported("the BMP image has ", bits, " bits for a pixel, and not 8, 24 or 32");
  if (channels == 1) return Invalid("channels must be 0, 3 or 4 for a BMP image");
  if (width <= 0 || height == 0) return Invalid("the BMP image has no pixels");
  const int64_t stored = bits / 8;
  const int64_t row_bytes = RoundUp(width * stored, 4);
  if ((std::ssize(file) - start) / row_bytes < height)
    return Invalid("the BMP image is cut short, or compressed");
  const int64_t wanted = channels != 0 ? channels : stored;
  ASSIGN_OR_RETURN(Value image, AllocateImage(DType::kUint8, {height, width, wanted}, allocator));
  char* to = image.data<char>();
  for (int64_t y = 0; y < height; ++y) {
    const char* from = file.data() + start + (top_down ? y : height - 1 - y) * row_bytes;
    for (int64_t x = 0; x < width; ++x, from += stored) {
      for (int64_t c = 0; c < wanted && c < 3; ++c) *to++ = from[stored == 1 ? 0 : 2 - c];
      if (wanted == 4) *to++ = stored == 4 ? from[3] : '\xFF';
    }
  }
  return image;
}

}  // namespace runnel::internal

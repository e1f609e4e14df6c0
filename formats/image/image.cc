#include "formats/image/image.h"

#include "absl/strings/escaping.h"

namespace runnel::internal {
namespace {

// Of one frame: TensorFlow's limit, which holds even if the host has set none on memory.
constexpr int64_t kMaxSamples = int64_t{1} << 29;

}  // namespace

absl::StatusOr<ImageFormat> ImageFormatOf(std::string_view file) {
  if (file.starts_with("\xFF\xD8\xFF")) return ImageFormat::kJpeg;
  if (file.starts_with("\x89PNG\r\n\x1A\n")) return ImageFormat::kPng;
  if (file.starts_with("GIF8")) return ImageFormat::kGif;
  if (file.starts_with("BM")) return ImageFormat::kBmp;
  if (file.empty()) return Invalid("the image file is empty");
  if (file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP")
    return Unsupported("WebP is not supported; convert the image to JPEG, PNG, GIF or BMP");
  return Invalid("expected the bytes of a JPEG, PNG, GIF or BMP file, but these start with \"",
                 absl::CHexEscape(file.substr(0, 16)), "\"");
}

absl::StatusOr<Value> AllocateImage(DType dtype, const Shape& shape, Allocator* allocator) {
  if (!CheckShape(dtype, shape).ok() || shape.size(shape.rank() - 3, shape.rank()) >= kMaxSamples)
    return PastLimit("an image of ", shape, " is too large");
  if (shape.size() == 0) return Invalid("an image of ", shape, " has no pixels");
  return Value::Allocate(dtype, shape, allocator);
}

}  // namespace runnel::internal

// Image files to tensors and back, with TensorFlow's pixels. Nothing here prints or aborts, and all
// memory that grows with an image's area is counted by `allocator`.
//
// An image is [height, width, channels]. Asking for 0 channels gives those of the file.

#ifndef RUNNEL_FORMATS_IMAGE_IMAGE_H_
#define RUNNEL_FORMATS_IMAGE_IMAGE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/value.h"

namespace runnel::internal {

enum class ImageFormat { kBmp, kGif, kJpeg, kPng };

// By the first bytes. The error names the format if it is a well-known other one.
absl::StatusOr<ImageFormat> ImageFormatOf(std::string_view file);

// Uninitialised pixels. Fails if there are none, or more than TensorFlow would decode.
absl::StatusOr<Value> AllocateImage(DType dtype, const Shape& shape, Allocator* allocator);

struct JpegDecoding {
  int channels = 0;
  int ratio = 1;  // Shrinks the image by 1, 2, 4 or 8.
  bool fancy_upscaling = true;
  bool accurate = false;
  bool recover_truncated = false;  // Decodes a file that is cut short as if it ended there.
  float acceptable_fraction = 1;   // Else such a file needs this share of rows. The rest are black.
  std::optional<std::array<int64_t, 4>> crop;  // Top, left, height and width, after shrinking.
};

absl::StatusOr<Value> DecodeJpeg(std::string_view file, const JpegDecoding& how,
                                 Allocator* allocator);
absl::StatusOr<Shape> JpegShape(std::string_view file);

// `dtype` is uint8 or uint16.
absl::StatusOr<Value> DecodePng(std::string_view file, int channels, DType dtype,
                                Allocator* allocator);

absl::StatusOr<Value> DecodeBmp(std::string_view file, int channels, Allocator* allocator);

// The result is [frames, height, width, 3].
absl::StatusOr<Value> DecodeGif(std::string_view file, bool first_frame_only, Allocator* allocator);

struct JpegEncoding {
  int quality = 95;
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  bool per_centimetre = false;
  uint16_t x_density = 300;
  uint16_t y_density = 300;
  std::string xmp_metadata;
};

// `image` is uint8, with 1 or 3 channels.
absl::StatusOr<std::string> EncodeJpeg(const Value& image, const JpegEncoding& how);

// `image` is uint8 or uint16, with 1 to 4 channels. `compression` is zlib's level, or -1.
absl::StatusOr<std::string> EncodePng(const Value& image, int compression);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_IMAGE_IMAGE_H_

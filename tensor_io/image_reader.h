// Image files as a model's input.

#ifndef RUNNEL_TENSOR_IO_IMAGE_READER_H_
#define RUNNEL_TENSOR_IO_IMAGE_READER_H_

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runnel/runnel.h"
#include "tensor_io/read_options.h"

namespace runnel::io {

// Whether `bytes` start as a JPEG, PNG, GIF or BMP file does, or `path` ends as the name of one.
bool IsImage(std::string_view bytes);
bool HasImageExtension(const std::filesystem::path& path);

// Makes one sample for an input out of an image file: the file's bytes for a string, and else its
// pixels. Decoding and resizing are the model ops DecodeImage and ResizeBilinear, so the pixels are
// those that TensorFlow would feed. Thread-safe.
class ImageReader {
 public:
  // `sample` has no batch dimension. Its shape is [height, width, channels], [channels, height,
  // width], [height, width], flat or unknown. With no channels, the image is made grey.
  ImageReader(TensorInfo sample, const ReadOptions& options);

  Tensor Read(const std::string& bytes) const;

 private:
  Tensor Scaled(const Tensor& pixels) const;

  TensorInfo sample_;
  PixelScale scale_;
  bool channels_first_ = false;
  int64_t channels_ = 3;
  std::array<int64_t, 2> size_ = {-1,
                                  -1};  // The height and the width, where the input states them.
  std::optional<Callable> decode_;      // Unless the input is a string.
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_IMAGE_READER_H_

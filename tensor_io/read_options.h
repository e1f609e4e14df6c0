#ifndef RUNNEL_TENSOR_IO_READ_OPTIONS_H_
#define RUNNEL_TENSOR_IO_READ_OPTIONS_H_

#include <functional>
#include <optional>
#include <string>

namespace runnel::io {

// What a pixel's bytes, from 0 to 255, become.
enum class PixelScale {
  kBytes,     // Themselves.
  kUnit,      // From 0 to 1.
  kSigned,    // From -1 to 1.
  kImageNet,  // Each channel less ImageNet's mean, over its standard deviation.
  kCaffe,     // Blue, green and red, each less ImageNet's mean.
};

// What a file cannot say for itself.
struct ReadOptions {
  std::string encoding = {};  // Of text with no byte-order mark. Empty means UTF-8.
  std::optional<PixelScale> pixels = std::nullopt;  // Unset, they are bytes, with a note.
  bool resize = false;                              // Whether to fit images to the input's shape.

  // Is told of each choice that was made in reading, and that the user may want to check.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_READ_OPTIONS_H_

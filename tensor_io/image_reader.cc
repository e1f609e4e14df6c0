#include "tensor_io/image_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/substitute.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

using namespace std::string_view_literals;

// Both results are float32 [1, height, width, $0].
constexpr std::string_view kGraph = R"(
  node { name: "file" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
  node { name: "bytes" op: "DecodeImage" input: "file"
         attr { key: "channels" value { i: $0 } }
         attr { key: "expand_animations" value { b: false } } }
  node { name: "floats" op: "Cast" input: "bytes" attr { key: "DstT" value { type: DT_FLOAT } } }
  node { name: "zero" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
         attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 0 } } } }
  node { name: "whole" op: "ExpandDims" input: "floats" input: "zero" }
  node { name: "size" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
         attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } }
                                              int_val: $1 int_val: $2 } } } }
  node { name: "resized" op: "ResizeBilinear" input: "whole" input: "size"
         attr { key: "half_pixel_centers" value { b: true } } })";

// A channel's byte becomes (byte - mean) / spread.
struct Scaling {
  std::array<float, 4> mean;
  std::array<float, 4> spread;
};

Scaling ScalingOf(PixelScale scale) {
  const auto alike = [](float mean, float spread) {
    return Scaling{{mean, mean, mean, mean}, {spread, spread, spread, spread}};
  };
  switch (scale) {
    case PixelScale::kUnit:
      return alike(0, 255);
    case PixelScale::kSigned:
      return alike(127.5, 127.5);
    case PixelScale::kImageNet:
      return {{123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}};
    case PixelScale::kCaffe:
      return {{103.939, 116.779, 123.68}, {1, 1, 1}};
    case PixelScale::kBytes:
      break;
  }
  return alike(0, 1);
}

bool IsChannelCount(int64_t size) { return size == 1 || size == 3 || size == 4; }

}  // namespace

bool IsImage(std::string_view bytes) {
  const auto starts = [&](std::string_view magic) { return bytes.starts_with(magic); };
  // A table may start with "BM" too, but has no zeros where a bitmap has four.
  return starts("\xFF\xD8\xFF") || starts("\x89PNG") || starts("GIF87a") || starts("GIF89a") ||
         (starts("BM") && bytes.size() > 10 && bytes.substr(6, 4) == "\0\0\0\0"sv);
}

bool HasImageExtension(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions[] = {".jpg", ".jpeg", ".png", ".gif", ".bmp"};
  return std::ranges::count(kExtensions, Extension(path)) > 0;
}

ImageReader::ImageReader(TensorInfo sample, const ReadOptions& options)
    : sample_(std::move(sample)), scale_(options.pixels.value_or(PixelScale::kBytes)) {
  if (sample_.dtype == DType::kString) return;
  const std::vector<int64_t> shape = sample_.shape.value_or(std::vector<int64_t>(3, -1));
  if (shape.size() == 1 || shape.size() == 2) {
    channels_ = 1;
    if (shape.size() == 2) size_ = {shape[0], shape[1]};
  } else if (shape.size() == 3 && IsChannelCount(shape[0]) && !IsChannelCount(shape[2])) {
    channels_first_ = true;
    channels_ = shape[0];
    size_ = {shape[1], shape[2]};
  } else if (shape.size() == 3 && (IsChannelCount(shape[2]) || shape[2] < 0)) {
    if (shape[2] > 0) channels_ = shape[2];
    size_ = {shape[0], shape[1]};
  } else {
    Refuse("\"", sample_.name, "\" takes ", ShapeText(shape),
           " for each sample, which is not the shape of an image");
  }
  if ((scale_ == PixelScale::kImageNet || scale_ == PixelScale::kCaffe) && channels_ != 3)
    Refuse("that --pixels scale is for 3 channels, but \"", sample_.name, "\" takes ", channels_);
  if (!IsFloating(sample_.dtype) && scale_ != PixelScale::kBytes)
    Refuse("\"", sample_.name, "\" is ", DTypeName(sample_.dtype), ", so its --pixels are 0..255");
  if (options.resize && std::ranges::min(size_) <= 0)
    Refuse("\"", sample_.name, "\" states no height and width to resize to");
  if (IsFloating(sample_.dtype) && !options.pixels)
    options.note(absl::StrCat("\"", sample_.name, "\" gets pixels from 0 to 255; see --pixels"));
  decode_ =
      Session::FromGraphDef(absl::Substitute(kGraph, channels_, size_[0], size_[1]), {.threads = 1})
          .Prepare({.feeds = {"file"}, .fetches = {options.resize ? "resized" : "whole"}});
}

Tensor ImageReader::Read(const std::string& bytes) const {
  Tensor file = Tensor::Scalar(bytes);
  if (!decode_) return file;
  std::vector<Tensor> decoded;
  decode_->Run({&file, 1}, decoded);
  const int64_t height = decoded[0].shape()[1];
  const int64_t width = decoded[0].shape()[2];
  const auto differs = [](int64_t stated, int64_t size) { return stated >= 0 && stated != size; };
  const bool flat = sample_.shape && sample_.shape->size() == 1;
  if (differs(size_[0], height) || differs(size_[1], width) ||
      (flat && differs(sample_.shape->front(), height * width))) {
    Refuse("the image is ", width, " wide and ", height, " high, but \"", sample_.name, "\" takes ",
           ShapeText(sample_.shape.value_or(std::vector<int64_t>())), flat ? "" : "; add --resize");
  }
  return Convert(Scaled(decoded[0]), sample_.dtype);
}

// Also lays them out as the input does.
Tensor ImageReader::Scaled(const Tensor& pixels) const {
  const int64_t height = pixels.shape()[1];
  const int64_t width = pixels.shape()[2];
  const int64_t area = height * width;
  const size_t rank = sample_.shape ? sample_.shape->size() : 3;
  Tensor scaled(DType::kFloat32, rank == 1         ? std::vector{area}
                                 : rank == 2       ? std::vector{height, width}
                                 : channels_first_ ? std::vector{channels_, height, width}
                                                   : std::vector{height, width, channels_});
  const std::span<const float> from = pixels.values<float>();
  const std::span<float> to = scaled.mutable_values<float>();
  const auto [mean, spread] = ScalingOf(scale_);
  const bool whole = !IsFloating(sample_.dtype);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const int64_t source = scale_ == PixelScale::kCaffe ? channels_ - 1 - channel : channel;
    for (int64_t i = 0; i < area; ++i) {
      const float value = (from[i * channels_ + source] - mean[channel]) / spread[channel];
      to[channels_first_ ? channel * area + i : i * channels_ + channel] =
          whole ? std::round(value) : value;
    }
  }
  return scaled;
}

}  // namespace runnel::io

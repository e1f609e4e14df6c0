// Image files to pixels. As in TensorFlow, most of the ops take any format whatever their names,
// and differ in their options and in the rank of the result.

#include <algorithm>

#include "formats/image/image.h"
#include "kernels/engine/index_output.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

constexpr double kTypicalNanoseconds = 1e6;  // A photograph of a few hundred pixels a side.

enum class Frames {
  kOne,       // Rank 3, and an animation is an error.
  kFirst,     // Rank 3.
  kAll,       // Rank 4.
  kAsStored,  // Rank 4 for a GIF, else 3.
};

struct Decoding {
  JpegDecoding jpeg;  // Its channels hold for every format.
  DType dtype = DType::kUint8;
  Frames frames = Frames::kOne;
  std::optional<ImageFormat> only;
  bool takes_bmp = false;
};

absl::StatusOr<Value> DecodeFrames(std::string_view file, const Decoding& how,
                                   Allocator* allocator) {
  if (how.jpeg.channels != 0 && how.jpeg.channels != 3)
    return Invalid("a GIF image decodes to 3 channels, not ", how.jpeg.channels);
  ASSIGN_OR_RETURN(Value frames, DecodeGif(file, how.frames == Frames::kFirst, allocator));
  if (how.frames == Frames::kAll || how.frames == Frames::kAsStored) return frames;
  if (frames.shape()[0] != 1)
    return Invalid("the GIF image has ", frames.shape()[0],
                   " frames; use DecodeGif or DecodeImage");
  return frames.View(frames.dtype(), frames.shape().Sub(1));
}

// As uint8, or from a PNG file as uint16 if more than that is wanted.
absl::StatusOr<Value> DecodeSamples(std::string_view file, const Decoding& how,
                                    Allocator* allocator) {
  ASSIGN_OR_RETURN(const ImageFormat format, ImageFormatOf(file));
  if (how.only.value_or(format) != format || (format == ImageFormat::kBmp && !how.takes_bmp))
    return Invalid("the image's format is not one that this op takes; DecodeImage takes any");
  if (format == ImageFormat::kGif) return DecodeFrames(file, how, allocator);
  if (format == ImageFormat::kJpeg) return DecodeJpeg(file, how.jpeg, allocator);
  if (format == ImageFormat::kBmp) return DecodeBmp(file, how.jpeg.channels, allocator);
  return DecodePng(file, how.jpeg.channels,
                   how.dtype == DType::kUint8 ? DType::kUint8 : DType::kUint16, allocator);
}

template <class From, class To>
void Scale(const Value& from, To factor, const Value& to) {
  std::ranges::transform(from.elements<From>(), to.data<To>(),
                         [=](From x) { return static_cast<To>(x * factor); });
}

absl::StatusOr<Value> Convert(Value samples, DType dtype, Allocator* allocator) {
  if (samples.dtype() == dtype) return samples;
  ASSIGN_OR_RETURN(Value result, Value::Allocate(dtype, samples.shape(), allocator));
  if (dtype == DType::kUint16) {
    Scale<uint8_t, uint16_t>(samples, 256, result);
  } else if (samples.dtype() == DType::kUint8) {
    Scale<uint8_t>(samples, 1.0F / UINT8_MAX, result);
  } else {
    Scale<uint16_t>(samples, 1.0F / UINT16_MAX, result);
  }
  return result;
}

absl::StatusOr<Kernel> Decode(OpBuilder& op, Decoding how) {
  RETURN_IF_ERROR(op.ExpectRank(0, "contents", 0));
  const int64_t channels = how.frames == Frames::kAll ? 3 : op.Int("channels");
  if (channels < 0 || channels == 2 || channels > 4)
    return Invalid("channels is ", channels, " but must be 0, 1, 3 or 4");
  how.jpeg.channels = static_cast<int>(channels);
  how.dtype = op.output_dtype(0);
  op.Dynamic(0);
  op.Cost(kTypicalNanoseconds);
  return [how, crops = op.input_count() > 1](const Call& call) -> absl::Status {
    Decoding now = how;
    if (crops) std::copy_n(call.in<int32_t>(1), 4, now.jpeg.crop.emplace().begin());
    ASSIGN_OR_RETURN(Value image, DecodeSamples(*call.in<std::string>(0), now, call.allocator()));
    if (how.frames == Frames::kAll && image.shape().rank() == 3)
      image = image.View(image.dtype(), Shape{1} + image.shape());
    ASSIGN_OR_RETURN(image, Convert(std::move(image), how.dtype, call.allocator()));
    call.Set(0, std::move(image));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Jpeg(OpBuilder& op) {
  const int64_t ratio = op.Int("ratio");
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8)
    return Invalid("ratio is ", ratio, " but must be 1, 2, 4 or 8");
  const std::string& method = op.String("dct_method");
  if (!method.empty() && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE")
    return Invalid("dct_method is \"", method, "\" but must be INTEGER_FAST or INTEGER_ACCURATE");
  const bool crops = op.input_count() > 1;
  if (crops && op.shape(1) != Shape{4})
    return Invalid("crop_window must be [4] but is ", op.shape(1));
  return Decode(op, {.jpeg = {.ratio = static_cast<int>(ratio),
                              .fancy_upscaling = op.Bool("fancy_upscaling"),
                              .accurate = method == "INTEGER_ACCURATE",
                              .recover_truncated = op.Bool("try_recover_truncated"),
                              .acceptable_fraction = op.Float("acceptable_fraction")},
                     .only = crops ? std::optional(ImageFormat::kJpeg) : std::nullopt});
}

absl::StatusOr<Kernel> Png(OpBuilder& op) { return Decode(op, {}); }
absl::StatusOr<Kernel> Gif(OpBuilder& op) { return Decode(op, {.frames = Frames::kAll}); }
absl::StatusOr<Kernel> Bmp(OpBuilder& op) {
  return Decode(op, {.only = ImageFormat::kBmp, .takes_bmp = true});
}
absl::StatusOr<Kernel> AnyImage(OpBuilder& op) {
  return Decode(op, {.frames = op.Bool("expand_animations") ? Frames::kAsStored : Frames::kFirst,
                     .takes_bmp = true});
}

absl::StatusOr<Kernel> ExtractJpegShape(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "contents", 0));
  op.Output(0, {3});
  return [dtype = op.output_dtype(0)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Shape shape, JpegShape(*call.in<std::string>(0)));
    for (int i = 0; i < 3; ++i) IndexOutput(dtype, call.out(0)).Set(i, shape[i]);
    return absl::OkStatus();
  };
}

#define JPEG_RESULT                                                              \
  " -> image: uint8; channels: i = 0, ratio: i = 1, fancy_upscaling: b = true, " \
  "try_recover_truncated: b = false, acceptable_fraction: f = 1, dct_method: s = ''"

constexpr OpDef kOps[] = {
    {"DecodeJpeg", "contents: string" JPEG_RESULT, Jpeg},
    {"DecodeAndCropJpeg", "contents: string, crop_window: int32" JPEG_RESULT, Jpeg},
    {"DecodePng", "contents: string -> image: dtype; channels: i = 0, dtype: uint8|uint16 = uint8",
     Png},
    {"DecodeGif", "contents: string -> image: uint8", Gif},
    {"DecodeBmp", "contents: string -> image: uint8; channels: i = 0", Bmp},
    {"DecodeImage",
     "contents: string -> image: dtype; channels: i = 0, dtype: uint8|uint16|float32 = uint8, "
     "expand_animations: b = true",
     AnyImage},
    {"ExtractJpegShape", "contents: string -> image_shape: output_type; output_type: index = int32",
     ExtractJpegShape},
};

#undef JPEG_RESULT

}  // namespace

OpTable DecodeOps() { return kOps; }

}  // namespace runnel::internal

// Pixels to image files.

#include "formats/image/image.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

constexpr double kJpegNanosecondsPerSample = 3;
constexpr double kPngNanosecondsPerSample = 40;

// With the quality in input 1, if there is one.
absl::StatusOr<Kernel> WriteJpeg(OpBuilder& op, JpegEncoding how, int64_t fixed_quality) {
  RETURN_IF_ERROR(op.ExpectRank(0, "image", 3));
  if (op.shape(0)[2] != 1 && op.shape(0)[2] != 3)
    return Invalid("image must have 1 or 3 channels but is ", op.shape(0));
  op.Output(0, {});
  op.Cost(kJpegNanosecondsPerSample * static_cast<double>(op.shape(0).size()));
  return [how = std::move(how), fixed_quality,
          varies = op.input_count() > 1](const Call& call) -> absl::Status {
    const int64_t quality = varies ? *call.in<int32_t>(1) : fixed_quality;
    if (quality < 0 || quality > 100) return Invalid("quality ", quality, " is not in [0, 100]");
    JpegEncoding now = how;
    now.quality = static_cast<int>(quality);
    ASSIGN_OR_RETURN(*call.out<std::string>(0), EncodeJpeg(call.Input(0), now));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Jpeg(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "image", 3));
  const std::string& format = op.String("format");
  if (!format.empty() && format != (op.shape(0)[2] == 1 ? "grayscale" : "rgb"))
    return Invalid("format \"", format, "\" does not suit an image of ", op.shape(0));
  const std::string& unit = op.String("density_unit");
  if (unit != "in" && unit != "cm")
    return Invalid("density_unit is \"", unit, "\" but must be in or cm");
  return WriteJpeg(op,
                   {.progressive = op.Bool("progressive"),
                    .optimize_size = op.Bool("optimize_size"),
                    .chroma_downsampling = op.Bool("chroma_downsampling"),
                    .per_centimetre = unit == "cm",
                    .x_density = static_cast<uint16_t>(op.Int("x_density")),
                    .y_density = static_cast<uint16_t>(op.Int("y_density")),
                    .xmp_metadata = op.String("xmp_metadata")},
                   op.Int("quality"));
}

absl::StatusOr<Kernel> JpegOfQuality(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "quality", 0));
  return WriteJpeg(op, {}, 0);
}

absl::StatusOr<Kernel> Png(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "image", 3));
  const Shape batch = op.shape(0).Sub(0, op.shape(0).rank() - 3);
  const Shape one = op.shape(0).Sub(batch.rank());
  if (one[2] > 4 || op.shape(0).size() == 0)
    return Invalid("image must have pixels of 1 to 4 channels but is ", op.shape(0));
  const int64_t level = op.Int("compression");
  if (level < -1 || level > 9) return Invalid("compression ", level, " is not in [-1, 9]");
  op.Output(0, batch);
  op.Cost(kPngNanosecondsPerSample * static_cast<double>(op.shape(0).size()));
  return [=, dtype = op.dtype(0)](const Call& call) -> absl::Status {
    for (int64_t i = 0; i < batch.size(); ++i) {
      const Value image = Value::Borrow(dtype, one, call.in(0) + i * one.size() * SizeOf(dtype));
      ASSIGN_OR_RETURN(call.out<std::string>(0)[i], EncodePng(image, static_cast<int>(level)));
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"EncodeJpeg",
     "image: uint8 -> contents: string; format: s = '', quality: i = 95, progressive: b = false, "
     "optimize_size: b = false, chroma_downsampling: b = true, density_unit: s = 'in', "
     "x_density: i = 300, y_density: i = 300, xmp_metadata: s = ''",
     Jpeg},
    {"EncodeJpegVariableQuality", "images: uint8, quality: int32 -> contents: string",
     JpegOfQuality},
    {"EncodePng", "image: uint8|uint16 -> contents: string; compression: i = -1", Png},
};

}  // namespace

OpTable EncodeOps() { return kOps; }

}  // namespace runnel::internal

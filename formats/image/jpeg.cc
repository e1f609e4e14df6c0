// JPEG, on libjpeg-turbo.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "formats/image/guarded.h"
#include "formats/image/image.h"
#include "jpeglib.h"

namespace runnel::internal {
namespace {

// Each scan of a progressive file visits the whole image, and takes only a few bytes. Encoders
// write about ten.
constexpr int kMaxScans = 500;

// A codec's state, with errors that go to the guard and warnings that go nowhere.
template <class State>
struct Codec : Guarded {
  explicit Codec(std::string_view context) : Guarded(context) {
    state.err = jpeg_std_error(&errors);
    state.client_data = static_cast<Guarded*>(this);
    errors.output_message = [](j_common_ptr) {};
    errors.error_exit = [](j_common_ptr common) {
      char reason[JMSG_LENGTH_MAX];
      common->err->format_message(common, reason);
      static_cast<Guarded*>(common->client_data)->Abandon(reason);
    };
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }

  State state = {};
  jpeg_error_mgr errors = {};
};

class Reader : public Codec<jpeg_decompress_struct> {
 public:
  Reader() : Codec("cannot decode the JPEG image") {}

  // Reads the header.
  absl::Status Open(std::string_view file, bool recover_truncated) {
    recover_ = recover_truncated;
    source_ = {.next_input_byte = reinterpret_cast<const JOCTET*>(file.data()),
               .bytes_in_buffer = file.size(),
               .init_source = [](j_decompress_ptr) {},
               .fill_input_buffer = RunOut,
               .skip_input_data = Skip,
               .resync_to_restart = jpeg_resync_to_restart,
               .term_source = [](j_decompress_ptr) {}};
    progress_.progress_monitor = [](j_common_ptr common) {
      Reader& self = Of(common->client_data);
      if (self.state.input_scan_number > kMaxScans) self.Abandon("it has too many scans");
    };
    return Run([&] {
      jpeg_create_decompress(&state);
      state.src = &source_;
      state.progress = &progress_;
      jpeg_read_header(&state, TRUE);
    });
  }

  // Whether the last error was the end of the file.
  bool ran_out() const { return ran_out_; }

 private:
  static Reader& Of(void* client) { return *static_cast<Reader*>(static_cast<Guarded*>(client)); }

  static boolean RunOut(j_decompress_ptr state) {
    static constexpr JOCTET kEnd[] = {0xFF, JPEG_EOI};
    Reader& self = Of(state->client_data);
    self.ran_out_ = !std::exchange(self.recover_, false);
    if (self.ran_out_) self.Abandon("it is cut short");
    state->src->next_input_byte = kEnd;
    state->src->bytes_in_buffer = sizeof(kEnd);
    return TRUE;
  }

  static void Skip(j_decompress_ptr state, int64_t count) {
    const size_t skipped =
        std::min<size_t>(std::max<int64_t>(count, 0), state->src->bytes_in_buffer);
    state->src->next_input_byte += skipped;
    state->src->bytes_in_buffer -= skipped;
  }

  jpeg_source_mgr source_ = {};
  jpeg_progress_mgr progress_ = {};
  bool recover_ = false;
  bool ran_out_ = false;
};

// For a file of several scans, libjpeg holds every coefficient. The result is never touched, and
// makes the allocator count as much.
absl::StatusOr<Value> ReserveCoefficients(Reader& reader, Allocator* allocator) {
  bool several = false;
  RETURN_IF_ERROR(reader.Run([&] { several = jpeg_has_multiple_scans(&reader.state) != 0; }));
  if (!several) return Value();
  const jpeg_decompress_struct& state = reader.state;
  return AllocateImage(DType::kInt16, {state.image_height, state.image_width, state.num_components},
                       allocator);
}

// Adobe's programs write the inks inverted.
void InksToRgb(const uint8_t* inks, int64_t pixels, bool inverted, uint8_t* rgb) {
  const auto light = [&](uint8_t ink) { return inverted ? ink : 255 - ink; };
  for (int64_t i = 0; i < pixels; ++i, inks += 4) {
    for (int c = 0; c < 3; ++c) *rgb++ = light(inks[c]) * light(inks[3]) / 255;
  }
}

class Writer : public Codec<jpeg_compress_struct> {
 public:
  Writer() : Codec("cannot encode the image as JPEG") {
    destination.init_destination = [](j_compress_ptr state) { Grow(state); };
    destination.empty_output_buffer = Grow;
    destination.term_destination = [](j_compress_ptr) {};
  }

  std::string Finish() {
    file_.resize(file_.size() - destination.free_in_buffer);
    return std::move(file_);
  }

  jpeg_destination_mgr destination = {};

 private:
  static boolean Grow(j_compress_ptr state) {
    constexpr size_t kFirstSize = 4096;
    auto& self = *static_cast<Writer*>(static_cast<Guarded*>(state->client_data));
    const size_t full = self.file_.size();
    self.file_.resize(std::max(2 * full, kFirstSize));
    self.destination.next_output_byte = reinterpret_cast<JOCTET*>(self.file_.data()) + full;
    self.destination.free_in_buffer = self.file_.size() - full;
    return TRUE;
  }

  std::string file_;
};

}  // namespace

absl::StatusOr<Shape> JpegShape(std::string_view file) {
  Reader reader;
  RETURN_IF_ERROR(reader.Open(file, /*recover_truncated=*/false));
  return Shape{reader.state.image_height, reader.state.image_width, reader.state.num_components};
}

absl::StatusOr<Value> DecodeJpeg(std::string_view file, const JpegDecoding& how,
                                 Allocator* allocator) {
  Reader reader;
  RETURN_IF_ERROR(reader.Open(file, how.recover_truncated));
  jpeg_decompress_struct& state = reader.state;
  const int64_t channels = how.channels != 0 ? how.channels : std::min(state.num_components, 3);
  if (channels != 1 && channels != 3)
    return Invalid("a JPEG image decodes to 1 or 3 channels, not ", channels);
  const bool inks = state.jpeg_color_space == JCS_CMYK || state.jpeg_color_space == JCS_YCCK;
  state.out_color_space = channels == 1 ? JCS_GRAYSCALE : inks ? JCS_CMYK : JCS_RGB;
  state.do_fancy_upsampling = how.fancy_upscaling ? TRUE : FALSE;
  state.scale_num = 1;
  state.scale_denom = how.ratio;
  state.dct_method = how.accurate ? JDCT_ISLOW : JDCT_IFAST;
  RETURN_IF_ERROR(reader.Run([&] { jpeg_calc_output_dimensions(&state); }));

  const Shape whole = {state.output_height, state.output_width};
  const auto window = how.crop.value_or(std::array<int64_t, 4>{0, 0, whole[0], whole[1]});
  const int64_t top = window[0];
  const int64_t left = window[1];
  const Shape size = {window[2], window[3]};
  if (std::min(top, left) < 0 || std::min(size[0], size[1]) <= 0 || top + size[0] > whole[0] ||
      left + size[1] > whole[1]) {
    return Invalid("a crop of ", size, " at (", top, ",", left, ") is not within the image, ",
                   whole);
  }
  ASSIGN_OR_RETURN(Value image, AllocateImage(DType::kUint8, size + Shape{channels}, allocator));
  ASSIGN_OR_RETURN(const Value reserved, ReserveCoefficients(reader, allocator));
  const bool direct = !how.crop && !inks;
  std::vector<uint8_t> line(direct ? 0 : whole[1] * state.out_color_components);
  RETURN_IF_ERROR(reader.Run([&] { jpeg_start_decompress(&state); }));
  int64_t y = 0;
  absl::Status status = reader.Run([&] {
    // A crop's rows start at a whole block, so they may have more on the left than was asked for.
    auto first = static_cast<JDIMENSION>(left);
    auto width = static_cast<JDIMENSION>(size[1]);
    if (how.crop) jpeg_crop_scanline(&state, &first, &width);
    if (top > 0) jpeg_skip_scanlines(&state, top);
    for (; y < size[0]; ++y) {
      uint8_t* const row = image.data<uint8_t>() + y * size[1] * channels;
      JSAMPROW target = direct ? row : line.data();
      if (jpeg_read_scanlines(&state, &target, 1) != 1) reader.Abandon("it is cut short");
      if (direct) continue;
      if (inks) {
        InksToRgb(target + 4 * (left - first), size[1], state.saw_Adobe_marker != 0, row);
      } else {
        std::memcpy(row, target + (left - first) * channels, size[1] * channels);
      }
    }
    if (state.output_scanline == state.output_height) jpeg_finish_decompress(&state);
  });
  const bool enough =
      y == size[0] ||
      static_cast<float>(y) >= std::floor(static_cast<float>(size[0]) * how.acceptable_fraction);
  if (!status.ok() && !(reader.ran_out() && enough)) return status;
  std::fill(image.data<uint8_t>() + y * size[1] * channels, image.data<uint8_t>() + image.size(),
            0);
  return image;
}

absl::StatusOr<std::string> EncodeJpeg(const Value& image, const JpegEncoding& how) {
  const Shape& shape = image.shape();
  if (image.size() == 0 || std::max(shape[0], shape[1]) > JPEG_MAX_DIMENSION)
    return Invalid("JPEG cannot hold an image of ", shape);
  const std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + how.xmp_metadata;
  Writer writer;
  jpeg_compress_struct& state = writer.state;
  RETURN_IF_ERROR(writer.Run([&] {
    jpeg_create_compress(&state);
    state.dest = &writer.destination;
    state.image_height = shape[0];
    state.image_width = shape[1];
    state.input_components = static_cast<int>(shape[2]);
    state.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    state.optimize_coding = how.optimize_size ? TRUE : FALSE;
    state.density_unit = how.per_centimetre ? 2 : 1;
    state.X_density = how.x_density;
    state.Y_density = how.y_density;
    jpeg_set_quality(&state, how.quality, TRUE);
    if (how.progressive) jpeg_simple_progression(&state);
    if (!how.chroma_downsampling)
      state.comp_info->h_samp_factor = state.comp_info->v_samp_factor = 1;
    jpeg_start_compress(&state, TRUE);
    if (!how.xmp_metadata.empty())
      jpeg_write_marker(&state, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(xmp.data()),
                        xmp.size());
    for (int64_t y = 0; y < shape[0]; ++y) {
      JSAMPROW row = image.data<uint8_t>() + y * shape[1] * shape[2];
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  }));
  return writer.Finish();
}

}  // namespace runnel::internal

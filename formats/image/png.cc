// PNG, on libpng.

#include "png.h"

#include <algorithm>
#include <cstring>

#include "formats/image/guarded.h"
#include "formats/image/image.h"
#include "zlib.h"

namespace runnel::internal {
namespace {

// A codec's state, with errors that go to the guard and warnings that go nowhere.
struct Codec : Guarded {
  explicit Codec(bool writer)
      : Guarded(writer ? "cannot encode the image as PNG" : "cannot decode the PNG image"),
        writes(writer) {}
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    writes ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr);
  }

  // Within Run().
  void Create() {
    png = (writes ? png_create_write_struct : png_create_read_struct)(
        PNG_LIBPNG_VER_STRING, static_cast<Guarded*>(this),
        [](png_structp state, const char* reason) {
          static_cast<Guarded*>(png_get_error_ptr(state))->Abandon(reason);
        },
        [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    if (info == nullptr) Abandon("out of memory");
  }

  bool writes;
  png_structp png = nullptr;
  png_infop info = nullptr;
};

void Consume(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is cut short");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

// Text has no bearing on the pixels, and a small file can hold gigabytes of it, compressed.
void IgnoreText(png_structp png) {
  static constexpr png_byte kChunks[] = "iTXt\0sPLT\0tEXt\0zTXt";
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, kChunks, 4);
}

// Asks for rows of `channels`, with 8 bits each unless both the file and `wide` say 16.
void ChooseTransforms(png_structp png, png_infop info, int channels, bool wide) {
  const int type = png_get_color_type(png, info);
  const int depth = png_get_bit_depth(png, info);
  const bool keyed = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  const bool alpha = (type & PNG_COLOR_MASK_ALPHA) != 0;
  const bool gray = (type & PNG_COLOR_MASK_COLOR) == 0;
  if (channels == 0)
    channels = type == PNG_COLOR_TYPE_PALETTE ? (keyed ? 4 : 3) : png_get_channels(png, info);
  if (channels % 2 == 1) {
    if (alpha || keyed) png_set_strip_alpha(png);
  } else if (!alpha) {
    // With fewer than 8 bits this is not opaque, but it is what TensorFlow gives.
    keyed ? png_set_tRNS_to_alpha(png) : png_set_add_alpha(png, (1 << depth) - 1, PNG_FILLER_AFTER);
  }
  if (depth > 8) wide ? png_set_swap(png) : png_set_strip_16(png);
  png_set_packing(png);
  if (type == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
  if (gray && depth < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (channels < 3 && !gray) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && gray) png_set_gray_to_rgb(png);
}

}  // namespace

absl::StatusOr<Value> DecodePng(std::string_view file, int channels, DType dtype,
                                Allocator* allocator) {
  Codec codec(/*writer=*/false);
  int passes = 1;
  RETURN_IF_ERROR(codec.Run([&] {
    codec.Create();
    png_set_read_fn(codec.png, &file, Consume);
    IgnoreText(codec.png);
    png_read_info(codec.png, codec.info);
    ChooseTransforms(codec.png, codec.info, channels, dtype == DType::kUint16);
    passes = png_set_interlace_handling(codec.png);
    png_read_update_info(codec.png, codec.info);
  }));
  const Shape shape = {png_get_image_height(codec.png, codec.info),
                       png_get_image_width(codec.png, codec.info),
                       png_get_channels(codec.png, codec.info)};
  if (channels != 0 && shape[2] != channels)
    return Invalid("cannot decode the PNG image to ", channels, " channels");
  ASSIGN_OR_RETURN(Value image, AllocateImage(dtype, shape, allocator));
  const size_t row_bytes = png_get_rowbytes(codec.png, codec.info);
  RETURN_IF_ERROR(codec.Run([&] {
    for (int64_t row = 0; row < passes * shape[0]; ++row)
      png_read_row(codec.png, image.data<uint8_t>() + row % shape[0] * row_bytes, nullptr);
    png_read_end(codec.png, codec.info);
  }));
  if (row_bytes * shape[0] < image.bytes()) {  // Each byte becomes both halves of a sample.
    uint8_t* const bytes = image.data<uint8_t>();
    for (int64_t i = image.size() - 1; i >= 0; --i) bytes[2 * i] = bytes[2 * i + 1] = bytes[i];
  }
  return image;
}

absl::StatusOr<std::string> EncodePng(const Value& image, int compression) {
  static constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                   PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const Shape& shape = image.shape();
  if (image.size() == 0 || std::max(shape[0], shape[1]) > PNG_UINT_31_MAX)
    return Invalid("PNG cannot hold an image of ", shape);
  const int depth = 8 * static_cast<int>(SizeOf(image.dtype()));
  std::string file;
  Codec codec(/*writer=*/true);
  RETURN_IF_ERROR(codec.Run([&] {
    codec.Create();
    const auto append = [](png_structp png, png_bytep bytes, size_t count) {
      static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
    };
    png_set_write_fn(codec.png, &file, append, [](png_structp) {});
    png_set_compression_level(codec.png, compression);
    png_set_compression_mem_level(codec.png, MAX_MEM_LEVEL);
    png_set_IHDR(codec.png, codec.info, shape[1], shape[0], depth, kTypes[shape[2] - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    if (depth > 8) png_set_swap(codec.png);
    for (int64_t y = 0; y < shape[0]; ++y)
      png_write_row(codec.png, image.data<uint8_t>() + y * (image.bytes() / shape[0]));
    png_write_end(codec.png, nullptr);
  }));
  return file;
}

}  // namespace runnel::internal

// GIF, on giflib's streaming calls, since its whole-file call holds every frame outside our
// allocator. As in TensorFlow, the canvas is as large as the largest frame, whatever the file
// declares, and each frame is drawn over the one before.

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "formats/image/image.h"
#include "gif_lib.h"

namespace runnel::internal {
namespace {

absl::Status Damaged(int code) {
  const char* const reason =
      code == D_GIF_ERR_READ_FAILED ? "it is cut short" : GifErrorString(code);
  return Invalid("cannot decode the GIF image: ", reason != nullptr ? reason : "it is damaged");
}

int Consume(GifFileType* gif, GifByteType* to, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t copied = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(copied);
  return static_cast<int>(copied);
}

// Reads an extension, and notes the transparent colour if it names one.
bool ReadExtension(GifFileType* gif, int& transparent) {
  int code = 0;
  GifByteType* block = nullptr;
  if (DGifGetExtension(gif, &code, &block) != GIF_OK) return false;
  GraphicsControlBlock control;
  if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
      DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
    transparent = control.TransparentColor;
  while (block != nullptr) {
    if (DGifGetExtensionNext(gif, &block) != GIF_OK) return false;
  }
  return true;
}

// Calls `visit(gif, transparent colour)` at the pixels of each of the first `most` frames.
absl::Status ForEachFrame(std::string_view file, int64_t most,
                          absl::FunctionRef<absl::Status(GifFileType*, int)> visit) {
  int error = 0;
  const auto close = [](GifFileType* open) { DGifCloseFile(open, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&file, Consume, &error));
  if (gif == nullptr) return Damaged(error);
  int transparent = NO_TRANSPARENT_COLOR;
  // Some writers leave out the last record, which only says that it is the last.
  while (most > 0 && !file.empty()) {
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    if (DGifGetRecordType(gif.get(), &record) != GIF_OK) return Damaged(gif->Error);
    if (record == TERMINATE_RECORD_TYPE) break;
    if (record == EXTENSION_RECORD_TYPE) {
      if (!ReadExtension(gif.get(), transparent)) return Damaged(gif->Error);
      continue;
    }
    if (DGifGetImageHeader(gif.get()) != GIF_OK) return Damaged(gif->Error);
    if (gif->Image.Width <= 0 || gif->Image.Height <= 0) return Damaged(D_GIF_ERR_IMAGE_DEFECT);
    RETURN_IF_ERROR(visit(gif.get(), std::exchange(transparent, NO_TRANSPARENT_COLOR)));
    --most;
  }
  return absl::OkStatus();
}

absl::Status SkipPixels(GifFileType* gif) {
  GifByteType* block = nullptr;
  do {
    if (DGifGetCodeNext(gif, &block) != GIF_OK) return Damaged(gif->Error);
  } while (block != nullptr);
  return absl::OkStatus();
}

absl::Status DrawFrame(GifFileType* gif, int transparent, int64_t height, int64_t width,
                       uint8_t* canvas) {
  struct Pass {
    int first;
    int step;
  };
  static constexpr Pass kInterlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
  static constexpr Pass kInOrder[] = {{0, 1}};
  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* const palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (palette == nullptr) return Damaged(D_GIF_ERR_NO_COLOR_MAP);
  std::vector<GifPixelType> line(frame.Width);
  const int64_t visible = std::min<int64_t>(frame.Width, width - frame.Left);
  for (const Pass pass : frame.Interlace ? std::span<const Pass>(kInterlaced) : kInOrder) {
    for (int y = pass.first; y < frame.Height; y += pass.step) {
      if (DGifGetLine(gif, line.data(), frame.Width) != GIF_OK) return Damaged(gif->Error);
      for (int64_t x = 0; x < visible && frame.Top + y < height; ++x) {
        if (line[x] == transparent) continue;
        if (line[x] >= palette->ColorCount) return Damaged(D_GIF_ERR_IMAGE_DEFECT);
        std::memcpy(canvas + 3 * ((frame.Top + y) * width + frame.Left + x),
                    &palette->Colors[line[x]], 3);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Value> DecodeGif(std::string_view file, bool first_frame_only,
                                Allocator* allocator) {
  Shape shape = {0, 0, 0, 3};
  RETURN_IF_ERROR(ForEachFrame(file, INT64_MAX, [&](GifFileType* gif, int) {
    shape = {first_frame_only ? 1 : shape[0] + 1, std::max<int64_t>(shape[1], gif->Image.Height),
             std::max<int64_t>(shape[2], gif->Image.Width), 3};
    return SkipPixels(gif);
  }));
  // A frame of one pixel takes a few bytes of the file, and a whole canvas of the result.
  constexpr int64_t kMaxBytes = int64_t{1} << 31;
  if (!CheckShape(DType::kUint8, shape).ok() || shape.size() >= kMaxBytes)
    return PastLimit("an animation of ", shape, " is too large");
  ASSIGN_OR_RETURN(Value frames, AllocateImage(DType::kUint8, shape, allocator));
  const int64_t size = shape.size(1, 4);
  int64_t drawn = 0;
  RETURN_IF_ERROR(ForEachFrame(file, shape[0], [&](GifFileType* gif, int transparent) {
    uint8_t* const canvas = frames.data<uint8_t>() + drawn * size;
    drawn++ == 0 ? std::memset(canvas, 0, size) : std::memcpy(canvas, canvas - size, size);
    return DrawFrame(gif, transparent, shape[1], shape[2], canvas);
  }));
  if (drawn != shape[0]) return Damaged(D_GIF_ERR_IMAGE_DEFECT);
  return frames;
}

}  // namespace runnel::internal

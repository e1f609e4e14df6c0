#include "tensor_io/text.h"

#include <iconv.h>

#include <algorithm>
#include <memory>

#include "runnel/error.h"

namespace runnel::io {

ReadAt InMemory(std::string_view bytes) {
  return [bytes](int64_t offset, int64_t count) {
    return std::string(bytes.substr(std::min<size_t>(offset, bytes.size()), count));
  };
}

std::string EncodingOf(const ReadAt& bytes, const std::string& stated) {
  const std::string mark = bytes(0, 2);
  return mark == "\xFF\xFE" || mark == "\xFE\xFF" ? "UTF-16" : stated;
}

void Transcode(const ReadAt& bytes, const std::string& encoding,
               const std::function<void(std::string_view)>& write) {
  constexpr int64_t kPieceBytes = 1 << 16;
  void* const opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1)
    throw Error(ErrorCode::kInvalidArgument, "no encoding is called \"" + encoding + "\"");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(kPieceBytes, '\0');
  for (int64_t at = 0;;) {
    std::string piece = bytes(at, kPieceBytes);
    char* from = piece.data();
    char* to = text.data();
    size_t left = piece.size();
    size_t room = text.size();
    // What is left over starts the next piece, so only a piece that yields nothing is wrong.
    iconv(opened, piece.empty() ? nullptr : &from, &left, &to, &room);
    write({text.data(), to});
    if (piece.empty()) return;
    if (left == piece.size()) {
      throw Error(ErrorCode::kInvalidArgument,
                  "the text is not " + encoding + " at byte " + std::to_string(at));
    }
    at += from - piece.data();
  }
}

std::string DecodeText(std::string_view bytes, const std::string& stated) {
  std::string text;
  if (const std::string encoding = EncodingOf(InMemory(bytes), stated); encoding.empty()) {
    text = bytes;
  } else {
    Transcode(InMemory(bytes), encoding, [&](std::string_view piece) { text += piece; });
  }
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

}  // namespace runnel::io

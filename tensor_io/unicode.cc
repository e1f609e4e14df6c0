#include "tensor_io/unicode.h"

#include <cstdint>

#include "absl/strings/strip.h"
#include "core/utf8.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

std::string DecodeUtf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) Refuse("the UTF-16 text is truncated");
  const auto unit = [&](size_t i) -> char32_t {
    const auto first = static_cast<uint8_t>(bytes[i]);
    const auto second = static_cast<uint8_t>(bytes[i + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    char32_t c = unit(i);
    if (c >> 10 == 0xD800 >> 10 && i + 2 < bytes.size() && unit(i + 2) >> 10 == 0xDC00 >> 10) {
      i += 2;
      c = 0x10000 + ((c & 0x3FF) << 10 | (unit(i) & 0x3FF));
    }
    AppendCharacter(c, text);
  }
  return text;
}

}  // namespace

void AppendCharacter(char32_t code_point, std::string& text) {
  if (!internal::IsScalarValue(code_point))
    Refuse("U+", absl::Hex(uint32_t{code_point}), " is not a character");
  internal::AppendUtf8(code_point, text);
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (!internal::ConsumeUtf8(text)) return false;
  }
  return true;
}

std::string DecodeText(std::string_view bytes) {
  if (absl::ConsumePrefix(&bytes, "\xFF\xFE")) return DecodeUtf16(bytes, false);
  if (absl::ConsumePrefix(&bytes, "\xFE\xFF")) return DecodeUtf16(bytes, true);
  return std::string(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
}

}  // namespace runnel::io

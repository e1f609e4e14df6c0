#include "tensor_io/unicode.h"

#include <bit>
#include <cstdint>

#include "absl/strings/strip.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

// The first code point that takes 1, 2, 3 and 4 bytes, and the first that is too large.
constexpr char32_t kFirstOfLength[] = {0, 0x80, 0x800, 0x10000, 0x110000};

bool IsCharacter(char32_t c) { return c < kFirstOfLength[4] && (c < 0xD800 || c >= 0xE000); }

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
    AppendUtf8(c, text);
  }
  return text;
}

}  // namespace

void AppendUtf8(char32_t code_point, std::string& text) {
  if (!IsCharacter(code_point))
    Refuse("U+", absl::Hex(uint32_t{code_point}), " is not a character");
  int extra = 0;
  while (code_point >= kFirstOfLength[extra + 1]) ++extra;
  const uint32_t marker = extra == 0 ? 0 : 0xFF80 >> extra;
  text += static_cast<char>(marker | code_point >> (6 * extra));
  while (extra-- > 0) text += static_cast<char>(0x80 | (code_point >> (6 * extra) & 0x3F));
}

bool IsUtf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4 || i + length - 1 > text.size()) return false;
    char32_t c = lead & 0x7F >> length;
    for (int k = 1; k < length; ++k, ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      c = c << 6 | (text[i] & 0x3F);
    }
    if (c < kFirstOfLength[length - 1] || !IsCharacter(c)) return false;
  }
  return true;
}

std::string DecodeText(std::string_view bytes) {
  if (absl::ConsumePrefix(&bytes, "\xFF\xFE")) return DecodeUtf16(bytes, false);
  if (absl::ConsumePrefix(&bytes, "\xFE\xFF")) return DecodeUtf16(bytes, true);
  return std::string(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
}

}  // namespace runnel::io

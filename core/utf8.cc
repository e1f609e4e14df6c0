#include "core/utf8.h"

#include <bit>
#include <cstdint>

namespace runnel::internal {

void AppendUtf8(char32_t code_point, std::string& text) {
  int extra = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  const uint32_t marker = extra == 0 ? 0 : 0xFF80 >> extra;
  text += static_cast<char>(marker | code_point >> (6 * extra));
  while (extra-- > 0) text += static_cast<char>(0x80 | (code_point >> (6 * extra) & 0x3F));
}

std::optional<char32_t> ConsumeUtf8(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return std::nullopt;
  const int length = std::countl_one(lead);
  char32_t code_point = lead & 0x7F >> length;
  // The second byte's range rules out overlong forms, surrogates and what lies past Unicode.
  uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (int i = 1; i < length; ++i, lowest = 0x80, highest = 0xBF) {
    const uint8_t byte = text.empty() ? 0 : text.front();
    if (byte < lowest || byte > highest) return std::nullopt;
    code_point = code_point << 6 | (byte & 0x3F);
    text.remove_prefix(1);
  }
  return code_point;
}

}  // namespace runnel::internal

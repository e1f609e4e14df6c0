#include "tensor_io/unicode.h"

#include <cstdint>

#include "core/utf8.h"
#include "tensor_io/refusal.h"

namespace runnel::io {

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

void ExpectUtf8(std::string_view text) {
  if (!IsUtf8(text)) Refuse("the text is not UTF-8; save it as UTF-8, or give its --encoding");
}

}  // namespace runnel::io

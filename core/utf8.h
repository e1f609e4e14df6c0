#ifndef RUNNEL_CORE_UTF8_H_
#define RUNNEL_CORE_UTF8_H_

#include <optional>
#include <string>
#include <string_view>

namespace runnel::internal {

// Whether `code_point` is within Unicode and no surrogate.
constexpr bool IsScalarValue(char32_t code_point) {
  return code_point < 0xD800 || (code_point >= 0xE000 && code_point < 0x110000);
}

// `code_point` is a scalar value.
void AppendUtf8(char32_t code_point, std::string& text);

// Removes a character from the front of `text`, which is not empty. If that is malformed, returns
// none and removes the longest start of a valid sequence, or else one byte.
std::optional<char32_t> ConsumeUtf8(std::string_view& text);

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_UTF8_H_

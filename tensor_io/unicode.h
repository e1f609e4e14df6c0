// Characters in UTF-8.

#ifndef RUNNEL_TENSOR_IO_UNICODE_H_
#define RUNNEL_TENSOR_IO_UNICODE_H_

#include <string>
#include <string_view>

namespace runnel::io {

// In UTF-8. Throws if `code_point` is no character.
void AppendCharacter(char32_t code_point, std::string& text);

bool IsUtf8(std::string_view text);

// Throws unless it is, and says what to do.
void ExpectUtf8(std::string_view text);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_UNICODE_H_

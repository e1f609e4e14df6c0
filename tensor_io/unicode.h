// The encodings that feed files come in.

#ifndef RUNNEL_TENSOR_IO_UNICODE_H_
#define RUNNEL_TENSOR_IO_UNICODE_H_

#include <string>
#include <string_view>

namespace runnel::io {

// In UTF-8. Throws if `code_point` is no character.
void AppendCharacter(char32_t code_point, std::string& text);

bool IsUtf8(std::string_view text);

// A text file with no byte-order mark, and converted to UTF-8 if the mark said UTF-16.
std::string DecodeText(std::string_view bytes);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_UNICODE_H_

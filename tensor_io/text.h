// The bytes of a text file, as UTF-8.

#ifndef RUNNEL_TENSOR_IO_TEXT_H_
#define RUNNEL_TENSOR_IO_TEXT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace runnel::io {

// Gives `count` bytes from `offset` on, or fewer at the end. Safe from any number of threads.
using ReadAt = std::function<std::string(int64_t offset, int64_t count)>;

// `bytes` outlive the result.
ReadAt InMemory(std::string_view bytes);

// What to convert `bytes` from: "UTF-16" after its byte-order mark, and else `stated`. Empty means
// that they are UTF-8 already.
std::string EncodingOf(const ReadAt& bytes, const std::string& stated);

// Gives `write` all of `bytes` in UTF-8, a piece at a time. `encoding` is a name that iconv knows.
void Transcode(const ReadAt& bytes, const std::string& encoding,
               const std::function<void(std::string_view)>& write);

// Both steps for a whole file. The result has no byte-order mark.
std::string DecodeText(std::string_view bytes, const std::string& stated = {});

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TEXT_H_

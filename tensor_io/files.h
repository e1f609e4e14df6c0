// Whole files, in and out.

#ifndef RUNNEL_TENSOR_IO_FILES_H_
#define RUNNEL_TENSOR_IO_FILES_H_

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace runnel::io {

// The path that stands for it.
inline constexpr std::string_view kStandardInput = "-";

// What messages call `path`.
std::string DisplayName(const std::filesystem::path& path);

// In lower case, with its dot.
std::string Extension(const std::filesystem::path& path);

// Whether they lead to one place, where there need be no file yet. An empty path leads nowhere.
bool SamePlace(const std::filesystem::path& a, const std::filesystem::path& b);

// Also reads pipes. The error does not name the path.
std::string ReadFile(const std::filesystem::path& path);

// Writes every file beside its place and then renames them all, so none is ever seen in part, and a
// failure to write one leaves the others as they were. A device or a pipe is written directly.
void WriteFiles(const std::map<std::filesystem::path, std::string>& contents);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_FILES_H_

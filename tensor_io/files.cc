#include "tensor_io/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

namespace fs = std::filesystem;

std::string LastError() { return std::generic_category().message(errno); }

bool Write(const fs::path& path, const char* mode, const std::string& bytes) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return false;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  return std::fclose(file) == 0 && written;
}

}  // namespace

std::string DisplayName(const fs::path& path) {
  return path == kStandardInput ? "standard input" : path.string();
}

std::string Extension(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

bool SamePlace(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto place = [](const std::filesystem::path& path) {
    std::error_code error;
    const auto found = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    return error ? path : found;
  };
  return !a.empty() && !b.empty() && place(a) == place(b);
}

std::string ReadFile(const fs::path& path) {
  std::FILE* file = path == kStandardInput ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw Error(ErrorCode::kNotFound, LastError());
  const absl::Cleanup closer = [file] {
    if (file != stdin) std::fclose(file);
  };
  std::string bytes;
  std::error_code unknown;
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown) bytes.reserve(size);
  char chunk[1 << 16];
  while (const size_t count = std::fread(chunk, 1, sizeof(chunk), file)) bytes.append(chunk, count);
  if (std::ferror(file) != 0) Refuse(LastError());
  return bytes;
}

void WriteFiles(const std::map<fs::path, std::string>& contents) {
  std::vector<std::pair<fs::path, fs::path>> renames;
  std::error_code error;
  const absl::Cleanup remover = [&] {
    for (const auto& [temporary, target] : renames) fs::remove(temporary, error);
  };
  for (const auto& [path, bytes] : contents) {
    const bool exists = fs::exists(path, error);
    if (exists && !fs::is_regular_file(path, error)) {
      if (!Write(path, "wb", bytes)) Refuse("cannot write ", path.string(), ": ", LastError());
      continue;
    }
    const fs::path target = exists ? fs::canonical(path) : path;  // A link stays a link.
    renames.emplace_back(absl::StrCat(target.string(), ".part", getpid()), target);
    if (!Write(renames.back().first, "wbx", bytes)) {
      Refuse("cannot write ", path.string(), ": ", LastError());
    }
  }
  for (const auto& [temporary, target] : renames) {
    fs::rename(temporary, target, error);
    if (error) Refuse("cannot write ", target.string(), ": ", error.message());
  }
}

}  // namespace runnel::io

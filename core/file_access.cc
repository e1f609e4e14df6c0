#include "core/file_access.h"

#include <algorithm>
#include <system_error>

namespace runnel::internal {
namespace {

// Absolute, with "." and ".." resolved. Symbolic links stay, since model caches and build systems
// lay a model's folder out as links to files elsewhere.
std::string Normalized(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored).lexically_normal().string();
}

}  // namespace

void FileAccess::Allow(const std::filesystem::path& prefix) {
  std::string normalized = Normalized(prefix);
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(prefixes_, normalized) == 0) prefixes_.push_back(std::move(normalized));
}

absl::Status FileAccess::CheckReadable(const std::string& path) const {
  const std::string normalized = Normalized(path);
  const std::lock_guard lock(mutex_);
  for (const std::string& prefix : prefixes_) {
    if (normalized.starts_with(prefix) && path.find('\0') == std::string::npos) {
      return absl::OkStatus();
    }
  }
  return Failure(absl::StatusCode::kPermissionDenied, "the model may not read \"", path,
                 "\", which is outside its folder; feed the path to allow it");
}

}  // namespace runnel::internal

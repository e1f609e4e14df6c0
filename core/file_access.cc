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

void FileAccess::Allow(const std::filesystem::path& path) {
  const std::lock_guard lock(mutex_);
  paths_.insert(Normalized(path));
}

void FileAccess::AllowFolder(const std::filesystem::path& folder) {
  const std::lock_guard lock(mutex_);
  folders_.insert(Normalized(folder / ""));
}

absl::Status FileAccess::CheckReadable(const std::string& path) const {
  const std::string normalized = Normalized(path);
  const auto holds = [&](const std::string& folder) { return normalized.starts_with(folder); };
  const std::lock_guard lock(mutex_);
  const bool allowed = paths_.contains(normalized) || std::ranges::any_of(folders_, holds);
  if (allowed && path.find('\0') == std::string::npos) return absl::OkStatus();
  return Failure(absl::StatusCode::kPermissionDenied, "the model may not read \"", path,
                 "\", which is outside its folder; feed the path to allow it");
}

absl::StatusOr<std::shared_ptr<const MappedFile>> FileAccess::Open(const std::string& path) const {
  RETURN_IF_ERROR(CheckReadable(path));
  return system.Open(path);
}

}  // namespace runnel::internal

#include "core/file_system.h"

#include <algorithm>
#include <system_error>

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return (path / "").lexically_normal().native().starts_with(
      (folder / "").lexically_normal().native());
}

}  // namespace

absl::StatusOr<FileSystem> FileSystem::Holding(std::map<std::string, std::string> files) {
  auto held = std::make_shared<Held>();
  for (auto& [name, bytes] : files) {
    const fs::path path = (fs::path(kHeldFolder) / name).lexically_normal();
    if (!IsWithin(path.parent_path(), kHeldFolder) || !path.has_filename())
      return Invalid("\"", name, "\" is not the path of a file within the model's folder");
    if (!held->emplace(path, MappedFile::Holding(std::move(bytes))).second)
      return Invalid("\"", name, "\" is the second name for one file");
  }
  FileSystem system;
  system.held_ = std::move(held);
  return system;
}

bool FileSystem::IsHeld(const fs::path& path) const {
  return held_ != nullptr && IsWithin(path, kHeldFolder);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> FileSystem::Open(const fs::path& path) const {
  if (!IsHeld(path)) return MappedFile::Open(path);
  if (IsFile(path)) return held_->at(path.lexically_normal());
  return Failure(absl::StatusCode::kNotFound, path.lexically_relative(kHeldFolder).string(),
                 " is not among the files that were given");
}

bool FileSystem::IsFile(const fs::path& path) const {
  std::error_code ignored;
  return IsHeld(path) ? held_->contains(path.lexically_normal())
                      : fs::is_regular_file(path, ignored);
}

absl::StatusOr<std::vector<fs::path>> FileSystem::List(const fs::path& folder, bool deep) const {
  std::vector<fs::path> files;
  std::error_code error;
  if (IsHeld(folder)) {
    for (const auto& [path, file] : *held_) {
      if (IsWithin(path.parent_path(), folder) && (deep || IsWithin(folder, path.parent_path())))
        files.push_back(path);
    }
  } else if (fs::is_directory(folder, error)) {
    for (fs::recursive_directory_iterator entry(folder, error); entry != end(entry);
         entry.increment(error)) {
      if (!deep) entry.disable_recursion_pending();
      if (IsFile(*entry)) files.push_back(*entry);
    }
    if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());
  }
  return files;
}

}  // namespace runnel::internal

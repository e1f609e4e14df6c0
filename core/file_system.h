#ifndef RUNNEL_CORE_FILE_SYSTEM_H_
#define RUNNEL_CORE_FILE_SYSTEM_H_

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/mapped_file.h"

namespace runnel::internal {

// Where models' files are read from: the disk, and perhaps one folder that is held in memory.
// Copies share that. Thread-safe.
class FileSystem {
 public:
  static constexpr std::string_view kHeldFolder = "/<memory>";

  FileSystem() = default;

  // `files` are by their paths within kHeldFolder.
  static absl::StatusOr<FileSystem> Holding(std::map<std::string, std::string> files);

  // See MappedFile::Open().
  absl::StatusOr<std::shared_ptr<const MappedFile>> Open(const std::filesystem::path& path) const;

  bool IsFile(const std::filesystem::path& path) const;

  // The regular files in `folder`, and if `deep` those in its folders. None if it is no folder.
  absl::StatusOr<std::vector<std::filesystem::path>> List(const std::filesystem::path& folder,
                                                          bool deep) const;

 private:
  using Held = std::map<std::filesystem::path, std::shared_ptr<const MappedFile>>;

  bool IsHeld(const std::filesystem::path& path) const;

  std::shared_ptr<const Held> held_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FILE_SYSTEM_H_

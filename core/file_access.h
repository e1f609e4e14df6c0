#ifndef RUNNEL_CORE_FILE_ACCESS_H_
#define RUNNEL_CORE_FILE_ACCESS_H_

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "core/file_system.h"

namespace runnel::internal {

// The files that a model may read: its own, and those that the host names. A checkpoint counts as
// one file, whose path is its prefix. Thread-safe.
class FileAccess {
 public:
  // Allows `path` and nothing else.
  void Allow(const std::filesystem::path& path);

  // Allows everything under `folder`.
  void AllowFolder(const std::filesystem::path& folder);

  absl::Status CheckReadable(const std::string& path) const;

  // Opens `path` if it is allowed.
  absl::StatusOr<std::shared_ptr<const MappedFile>> Open(const std::string& path) const;

  // These two are set before any thread reads.
  FileSystem system;
  bool copies = false;  // Nothing that has been read may go on referring to its file.

 private:
  mutable std::mutex mutex_;  // Guards the rest.
  std::set<std::string> paths_;
  std::set<std::string> folders_;  // Each with its closing slash.
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FILE_ACCESS_H_

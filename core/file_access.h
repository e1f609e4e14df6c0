#ifndef RUNNEL_CORE_FILE_ACCESS_H_
#define RUNNEL_CORE_FILE_ACCESS_H_

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "core/status.h"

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

 private:
  mutable std::mutex mutex_;
  std::set<std::string> paths_;
  std::set<std::string> folders_;  // Each with its closing slash.
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FILE_ACCESS_H_

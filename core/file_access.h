#ifndef RUNNEL_CORE_FILE_ACCESS_H_
#define RUNNEL_CORE_FILE_ACCESS_H_

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "core/status.h"

namespace runnel::internal {

// The files that a model may read: its own, and those that the host names. Thread-safe.
class FileAccess {
 public:
  // Allows every file whose path starts with `prefix`: a folder with a closing slash, a
  // checkpoint's prefix, or one file.
  void Allow(const std::filesystem::path& prefix);

  absl::Status CheckReadable(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> prefixes_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_FILE_ACCESS_H_

#ifndef RUNNEL_CORE_DURABLE_FILE_H_
#define RUNNEL_CORE_DURABLE_FILE_H_

#include <filesystem>
#include <span>
#include <string_view>

#include "absl/status/status.h"

namespace runnel::internal {

// Makes `path` a file of `parts`. Whatever stops it, the earlier file or the new one is there
// whole, and on success it has reached the disk. Errors name the path.
absl::Status WriteDurably(const std::filesystem::path& path,
                          std::span<const std::string_view> parts);

inline absl::Status WriteDurably(const std::filesystem::path& path, std::string_view bytes) {
  return WriteDurably(path, {&bytes, 1});
}

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_DURABLE_FILE_H_

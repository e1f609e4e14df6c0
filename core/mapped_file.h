#ifndef RUNNEL_CORE_MAPPED_FILE_H_
#define RUNNEL_CORE_MAPPED_FILE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/status.h"

namespace runnel::internal {

// A regular file's bytes, mapped read-only. The file may be deleted or replaced by a rename while
// it is mapped, but must not be rewritten in place. Thread-safe.
class MappedFile {
 public:
  // Errors name the path. Pipes and devices are refused, since reading one might never end.
  static absl::StatusOr<std::shared_ptr<const MappedFile>> Open(const std::filesystem::path& path);

  // Stands in for a file with these bytes.
  static std::shared_ptr<const MappedFile> Holding(std::string bytes);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

  // Takes the pages within `part` of bytes() out of the process's resident memory, if they are
  // mapped. They stay readable.
  void Evict(std::string_view part) const;

 private:
  MappedFile() = default;

  std::string_view bytes_;
  std::string held_;  // The bytes, if they are not mapped.
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_MAPPED_FILE_H_

#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "core/pages.h"

namespace runnel::internal {
namespace {

absl::Status CannotRead(const std::filesystem::path& path, int error) {
  absl::StatusCode code = absl::StatusCode::kNotFound;
  if (error == EACCES) code = absl::StatusCode::kPermissionDenied;
  if (error == ENOMEM || error == EMFILE) code = absl::StatusCode::kResourceExhausted;
  return Failure(code, "cannot read ", path.string(), ": ", std::generic_category().message(error));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::Open(
    const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return CannotRead(path, errno);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return CannotRead(path, errno);
  if (!S_ISREG(status.st_mode)) return Invalid(path.string(), " is not a regular file");

  std::shared_ptr<MappedFile> file(new MappedFile);
  if (status.st_size == 0) return file;
  const void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return CannotRead(path, errno);
  file->bytes_ = std::string_view(static_cast<const char*>(data), status.st_size);
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::Holding(std::string bytes) {
  std::shared_ptr<MappedFile> file(new MappedFile);
  file->bytes_ = file->held_ = std::move(bytes);
  return file;
}

MappedFile::~MappedFile() {
  if (held_.empty() && !bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::Evict(std::string_view part) const {
  if (held_.empty()) DropPages(part);
}

}  // namespace runnel::internal

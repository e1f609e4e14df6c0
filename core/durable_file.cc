#include "core/durable_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "core/status.h"

namespace runnel::internal {
namespace {

// Opens `path`, writes `parts` and waits for the disk. Returns 0 or an errno.
int Flush(const char* path, int flags, std::span<const std::string_view> parts) {
  const int descriptor = open(path, flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = write(descriptor, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return errno;
      if (written > 0) rest.remove_prefix(written);
    }
  }
  return fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;  // Some file systems cannot.
}

}  // namespace

absl::Status WriteDurably(const std::filesystem::path& path,
                          std::span<const std::string_view> parts) {
  const std::string temporary = path.string() + ".part";
  unlink(temporary.c_str());  // A crash may have left one.
  int error = Flush(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL, parts);
  if (error == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) error = Flush((path.parent_path() / ".").c_str(), O_RDONLY, {});
  if (error == 0) return absl::OkStatus();
  unlink(temporary.c_str());
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return Failure(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kPermissionDenied,
                 "cannot write ", path.string(), ": ", std::generic_category().message(error));
}

}  // namespace runnel::internal

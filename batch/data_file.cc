#include "batch/data_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

#include "tensor_io/refusal.h"

namespace runnel::batch {

DataFile::DataFile(std::filesystem::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(
          open(path_.c_str(),
               (mode == kRead ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC) | O_CLOEXEC | O_NONBLOCK,
               0666)) {
  if (descriptor_ < 0) Fail("open", errno);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    io::Refuse(name(), " is not a regular file");
  }
  size_ = status.st_size;
}

DataFile::~DataFile() { close(descriptor_); }

void DataFile::Fail(std::string_view action, int error) const {
  io::Refuse("cannot ", action, " ", name(), ": ", std::generic_category().message(error));
}

std::string DataFile::Read(int64_t offset, int64_t count) const {
  std::string bytes(std::clamp<int64_t>(size_ - offset, 0, count), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (got == 0) io::Refuse(name(), " has shrunk since it was opened");
    if (got < 0 && errno != EINTR) Fail("read", errno);
    done += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

void DataFile::Write(int64_t offset, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put =
        pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (const int error = errno; put < 0 && error != EINTR) {
      std::ignore = ftruncate(descriptor_, size_);
      Fail("write", error);
    }
    done += std::max<ssize_t>(put, 0);
  }
  size_ = std::max(size_, offset + std::ssize(bytes));
}

}  // namespace runnel::batch

#include "batch/data_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {

DataFile::DataFile(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
  absl::Cleanup closer = [this] { close(descriptor_); };
  mode == kTemporary ? OpenTemporary() : Open(mode);
  std::move(closer).Cancel();
}

DataFile::~DataFile() { close(descriptor_); }

void DataFile::Open(Mode mode) {
  if (mode == kRead && path_ == io::kStandardInput) return CopyFrom(STDIN_FILENO);
  const int flags = mode == kRead ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK;
  descriptor_ = open(path_.c_str(), flags | O_CLOEXEC, 0666);
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) Fail("open", errno);
  if (mode == kRead && S_ISFIFO(status.st_mode)) {
    const int stream = std::exchange(descriptor_, -1);
    const absl::Cleanup closer = [stream] { close(stream); };
    return CopyFrom(stream);
  }
  if (!S_ISREG(status.st_mode)) io::Refuse(name(), " is not a regular file");
  size_ = status.st_size;
}

void DataFile::OpenTemporary() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "runnel-XXXXXX";
  if (!error) descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) Fail("make a file in $TMPDIR for", error ? error.value() : errno);
  unlink(name.c_str());
}

void DataFile::CopyFrom(int stream) {
  OpenTemporary();
  char chunk[1 << 16];
  while (const ssize_t got = read(stream, chunk, sizeof(chunk))) {
    if (got < 0 && errno != EINTR) Fail("read", errno);
    if (got > 0) Write(size_, {chunk, static_cast<size_t>(got)});
  }
}

std::string DataFile::name() const { return io::DisplayName(path_); }

io::ReadAt DataFile::reader() const {
  return [this](int64_t offset, int64_t count) { return Read(offset, count); };
}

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

#ifndef RUNNEL_BATCH_DATA_FILE_H_
#define RUNNEL_BATCH_DATA_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "tensor_io/text.h"

namespace runnel::batch {

// An open file that is read or written at offsets. Errors name its path. Reads are thread-safe.
class DataFile {
 public:
  enum Mode {
    kRead,  // A pipe, or "-" for standard input, is first copied to a temporary file.
    kCreate,
    kTemporary,  // It has no name on the disk, and the path is only for messages.
  };

  DataFile(std::filesystem::path path, Mode mode);
  ~DataFile();
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string name() const;
  int64_t size() const { return size_; }

  // Fewer than `count` bytes only at the end of the file.
  std::string Read(int64_t offset, int64_t count) const;

  // Read(), for as long as this file lives.
  io::ReadAt reader() const;

  // If not all of `bytes` can be written, the file is cut back to its earlier size.
  void Write(int64_t offset, std::string_view bytes);

 private:
  void Open(Mode mode);
  void OpenTemporary();
  void CopyFrom(int stream);
  [[noreturn]] void Fail(std::string_view action, int error) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_DATA_FILE_H_

#ifndef RUNNEL_BATCH_DATA_FILE_H_
#define RUNNEL_BATCH_DATA_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace runnel::batch {

// An open file that is read or written at offsets. Errors name its path. Reads are thread-safe.
class DataFile {
 public:
  enum Mode { kRead, kCreate };

  DataFile(std::filesystem::path path, Mode mode);
  ~DataFile();
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;

  std::string name() const { return path_.string(); }
  int64_t size() const { return size_; }

  // Fewer than `count` bytes only at the end of the file.
  std::string Read(int64_t offset, int64_t count) const;

  // If not all of `bytes` can be written, the file is cut back to its earlier size.
  void Write(int64_t offset, std::string_view bytes);

 private:
  [[noreturn]] void Fail(std::string_view action, int error) const;

  std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_DATA_FILE_H_

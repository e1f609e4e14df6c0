#ifndef RUNNEL_BATCH_SOURCE_H_
#define RUNNEL_BATCH_SOURCE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "batch/data_file.h"
#include "runnel/model_info.h"
#include "runnel/tensor.h"
#include "tensor_io/read_options.h"

namespace runnel::batch {

// One sample's tensor for each input, with no batch dimension.
using Sample = std::vector<Tensor>;

// A file of samples, which are read one at a time in any order. Thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  virtual int64_t size() const = 0;

  // In the inputs' types, and in whatever shapes the file has.
  virtual Sample Read(int64_t sample) const = 0;

  // What it has in the columns that are carried through to the results, as scalar strings.
  virtual Sample Kept(int64_t sample) const = 0;

  // Such as "data.csv, line 7". May read the whole file.
  virtual std::string Where(int64_t sample) const = 0;
};

// What is wanted of a file.
struct Request {
  std::vector<TensorInfo> inputs;  // Their shapes start with the batch dimension.
  std::vector<std::string> keep;   // The names of the columns for Source::Kept().
  io::ReadOptions options;
};

// The rows of an array.
std::unique_ptr<Source> OpenNpy(std::unique_ptr<const DataFile> file, const Request& request);

// One object a line, with a member for each input. Empty lines are skipped. `file` is in UTF-8.
std::unique_ptr<Source> OpenJsonLines(std::unique_ptr<const DataFile> file, const Request& request);

// The rows of an io::Table. `file` is in UTF-8.
std::unique_ptr<Source> OpenTable(std::unique_ptr<const DataFile> file, const Request& request);

// One image file, or those in a folder and its subfolders, in the order of their paths. Its one
// column is the path.
inline constexpr std::string_view kImageColumn = "file";
std::unique_ptr<Source> OpenImages(const std::filesystem::path& path, const Request& request);

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_SOURCE_H_

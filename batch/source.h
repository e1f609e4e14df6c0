#ifndef RUNNEL_BATCH_SOURCE_H_
#define RUNNEL_BATCH_SOURCE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runnel/model_info.h"
#include "runnel/tensor.h"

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

  // Such as "data.csv, line 7". May read the whole file.
  virtual std::string Where(int64_t sample) const = 0;
};

// The rows of an array.
std::unique_ptr<Source> OpenNpy(const std::filesystem::path& path, const TensorInfo& input);

// One object a line, with a member for each input. Empty lines are skipped.
std::unique_ptr<Source> OpenJsonLines(const std::filesystem::path& path,
                                      std::vector<TensorInfo> inputs);

// One record a line. In a header, "x" or "x.0", "x.1" and so on name the columns of input x. One
// input may be left unnamed, and takes all the other columns.
std::unique_ptr<Source> OpenCsv(const std::filesystem::path& path, std::vector<TensorInfo> inputs);

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_SOURCE_H_

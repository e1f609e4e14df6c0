#ifndef RUNNEL_BATCH_RESULTS_H_
#define RUNNEL_BATCH_RESULTS_H_

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "batch/data_file.h"
#include "batch/source.h"

namespace runnel::batch {

// A file that grows by one result for each sample, and is valid after each Append().
class ResultFile {
 public:
  // One of a sample's outputs.
  struct Column {
    std::string name;
    size_t output;
  };

  static bool IsArray(const std::filesystem::path& path);

  // Throws if a file of this name cannot hold these columns.
  static void Check(const std::filesystem::path& path, std::span<const Column> columns);

  // .npy, CSV or TSV by its extension, and else JSON Lines. With no path, standard output. The
  // arguments have passed Check().
  ResultFile(const std::filesystem::path& path, std::vector<Column> columns);

  void Append(std::span<const Sample> results);

 private:
  void EncodeJson(const Sample& result, std::string& text) const;
  void EncodeTable(const Sample& result, std::string& text) const;
  void EncodeArray(const Sample& result, std::string& bytes) const;
  void CheckShapes(const Sample& result) const;
  std::string ArrayHeader() const;

  const std::vector<Column> columns_;
  const bool array_;
  const char delimiter_;  // 0 unless it is a table.
  std::optional<DataFile> file_;
  Sample first_;
  int64_t count_ = 0;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_RESULTS_H_

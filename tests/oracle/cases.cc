// The format is in tools/oracle/fixture.py.

#include "tests/oracle/cases.h"

#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <set>
#include <stdexcept>

namespace runnel::testing {
namespace {

class CaseReader {
 public:
  explicit CaseReader(const std::filesystem::path& path)
      : file_(gzopen(path.c_str(), "rb"), gzclose) {}

  bool AtEnd() { return gzungetc(gzgetc(file_.get()), file_.get()) < 0; }

  OracleCase ReadCase() {
    OracleCase c{.op = ReadText(), .description = ReadText(), .graph = ReadText()};
    for (auto count = Read<int64_t>(); count > 0; --count)
      c.feeds.push_back({ReadText(), ReadTensor()});
    c.refused = Read<int64_t>() != 0;
    for (auto count = Read<int64_t>(); count > 0; --count) {
      c.fetches.push_back(ReadText());
      c.expected.push_back({ReadTensor(), Read<Tolerance>()});
    }
    return c;
  }

 private:
  void ReadBytes(void* to, size_t size) {
    if (gzfread(to, 1, size, file_.get()) != size)
      throw std::runtime_error("a file of cases is damaged");
  }

  template <class T>
  T Read() {
    T value;
    ReadBytes(&value, sizeof(T));
    return value;
  }

  std::string ReadText() {
    std::string text(Read<int64_t>(), '\0');
    ReadBytes(text.data(), text.size());
    return text;
  }

  Tensor ReadTensor() {
    const auto dtype = static_cast<DType>(Read<int64_t>());
    Sizes shape(Read<int64_t>());
    for (int64_t& size : shape) size = Read<int64_t>();
    Tensor tensor(dtype, shape);
    if (dtype == DType::kString) {
      for (std::string& element : tensor.mutable_values<std::string>()) element = ReadText();
    } else {
      ReadBytes(tensor.mutable_data(), std::min(Read<size_t>(), tensor.bytes()));
    }
    return tensor;
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

}  // namespace

std::vector<OracleCase> ReadOracleCases() {
  const char* const folder = std::getenv("RUNNEL_ORACLE_CASES");
  std::set<std::filesystem::path> files;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder != nullptr ? folder : "tests/oracle")) {
    if (entry.path().extension() == ".cases") files.insert(entry.path());
  }
  std::vector<OracleCase> cases;
  for (const std::filesystem::path& file : files) {
    for (CaseReader reader(file); !reader.AtEnd();) cases.push_back(reader.ReadCase());
  }
  return cases;
}

}  // namespace runnel::testing

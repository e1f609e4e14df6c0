#include <deque>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/source.h"
#include "tensor_io/csv_rows.h"
#include "tensor_io/json.h"

namespace runnel::batch {
namespace {

class JsonLinesSource final : public Source {
 public:
  JsonLinesSource(std::unique_ptr<const DataFile> file, const Request& request)
      : file_(std::move(file)), inputs_(request.inputs), keep_(request.keep) {
    const io::ReadAt text = file_->reader();
    io::RowReader lines(text, io::kWholeLines);
    while (const io::CsvRow* line = lines.Next()) {
      if (!absl::StripAsciiWhitespace(line->cells[0]).empty()) starts_.push_back(line->offset);
    }
    starts_.push_back(file_->size());
  }

  int64_t size() const override { return std::ssize(starts_) - 1; }

  Sample Read(int64_t sample) const override {
    return io::DecodeJsonMembers(Record(sample), inputs_);
  }

  Sample Kept(int64_t sample) const override {
    return io::JsonMembersAsText(Record(sample), keep_);
  }

  std::string Where(int64_t sample) const override {
    return absl::StrCat(file_->name(), ", line ",
                        io::LineAt(file_->reader(), io::kWholeLines, starts_[sample]));
  }

 private:
  std::string Record(int64_t sample) const {
    return file_->Read(starts_[sample], starts_[sample + 1] - starts_[sample]);
  }

  std::unique_ptr<const DataFile> file_;
  std::vector<TensorInfo> inputs_;
  std::vector<std::string> keep_;
  std::deque<int64_t> starts_;  // And where the last ends. A deque grows with no second copy.
};

}  // namespace

std::unique_ptr<Source> OpenJsonLines(std::unique_ptr<const DataFile> file,
                                      const Request& request) {
  return std::make_unique<JsonLinesSource>(std::move(file), request);
}

}  // namespace runnel::batch

// JSON Lines and CSV, through an index of where each record starts.

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "batch/data_file.h"
#include "batch/source.h"
#include "tensor_io/csv_rows.h"
#include "tensor_io/elements.h"
#include "tensor_io/json.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

using io::Refuse;

constexpr int64_t kChunkBytes = 1 << 16;

class TextSource : public Source {
 public:
  int64_t size() const override { return std::ssize(starts_) - 1; }

  std::string Where(int64_t sample) const override {
    int64_t line = 1;
    for (int64_t at = 0; at < starts_[sample]; at += kChunkBytes) {
      line += std::ranges::count(file_.Read(at, std::min(kChunkBytes, starts_[sample] - at)), '\n');
    }
    return absl::StrCat(file_.name(), ", line ", line);
  }

 protected:
  // In CSV, a quoted cell may span lines, and an empty line before the last record is a record.
  TextSource(const std::filesystem::path& path, bool csv) : file_(path, DataFile::kRead) {
    const std::string mark = file_.Read(0, 3);
    if (mark.starts_with("\xFF\xFE") || mark.starts_with("\xFE\xFF"))
      Refuse(file_.name(), " is in UTF-16; save it as UTF-8");
    if (mark.starts_with("\x1F\x8B"))
      Refuse(file_.name(), " is compressed with gzip; unpack it first");
    int64_t start = mark == "\xEF\xBB\xBF" ? 3 : 0;
    size_t filled = 0;  // The records up to the last that is not empty.
    bool blank = true;
    bool quoted = false;
    char previous = '\n';
    const auto end_record = [&](int64_t next) {
      if (csv || !blank) starts_.push_back(start);
      if (!std::exchange(blank, true)) filled = starts_.size();
      start = next;
    };
    for (int64_t at = start; at < file_.size();) {
      for (const char c : file_.Read(at, kChunkBytes)) {
        ++at;
        // A quote in the middle of a cell, as in 5" disk, opens nothing.
        if (csv && c == '"' &&
            (quoted || std::string_view(",;\t\n\"").find(previous) != std::string_view::npos))
          quoted = !quoted;
        blank = blank && absl::ascii_isspace(c);
        if (c == '\n' && !quoted) end_record(at);
        previous = c;
      }
    }
    end_record(file_.size());
    starts_.push_back(file_.size());
    starts_.resize(filled + 1);
  }

  std::string Record(int64_t sample) const {
    return file_.Read(starts_[sample], starts_[sample + 1] - starts_[sample]);
  }
  void SkipFirst() { starts_.pop_front(); }

 private:
  DataFile file_;
  std::deque<int64_t> starts_;  // And where the last ends. A deque grows with no second copy.
};

class JsonLinesSource final : public TextSource {
 public:
  JsonLinesSource(const std::filesystem::path& path, std::vector<TensorInfo> inputs)
      : TextSource(path, false), inputs_(std::move(inputs)) {}

  Sample Read(int64_t sample) const override {
    return io::DecodeJsonMembers(Record(sample), inputs_);
  }

 private:
  std::vector<TensorInfo> inputs_;
};

bool NamesColumn(const TensorInfo& input, std::string_view heading) {
  if (!absl::ConsumePrefix(&heading, input.name)) return false;
  return heading.empty() ||
         (absl::ConsumePrefix(&heading, ".") && std::ranges::all_of(heading, absl::ascii_isdigit));
}

class CsvSource final : public TextSource {
 public:
  CsvSource(const std::filesystem::path& path, std::vector<TensorInfo> inputs)
      : TextSource(path, true), inputs_(std::move(inputs)), columns_(inputs_.size()) {
    if (size() == 0) return;
    const std::string first = Record(0);
    const auto width = [&](char delimiter) {
      return io::SplitRows(first, delimiter)[0].cells.size();
    };
    delimiter_ = path.extension() == ".tsv" ? '\t' : std::ranges::max({',', ';', '\t'}, {}, width);
    io::Within(Where(0), [&] { ReadHeadings(Cells(0)); });
  }

  Sample Read(int64_t sample) const override {
    const std::vector<std::string> cells = Cells(sample);
    if (cells.size() != width_)
      Refuse("it has ", cells.size(), " cells, but the first line has ", width_);
    Sample tensors;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::vector<size_t>& columns = columns_[i];
      Tensor& tensor = tensors.emplace_back(
          inputs_[i].dtype, std::vector<int64_t>(columns.size() > 1 ? 1 : 0, std::ssize(columns)));
      for (size_t k = 0; k < columns.size(); ++k) Store(cells[columns[k]], tensor, k);
    }
    return tensors;
  }

 private:
  static std::optional<io::Number> NumberIn(std::string_view cell) {
    return io::ParseNumber(absl::StripAsciiWhitespace(cell));
  }

  static void Store(const std::string& cell, Tensor& tensor, size_t i) {
    if (tensor.dtype() == DType::kString) {
      tensor.mutable_values<std::string>()[i] = cell;
    } else if (const std::optional<io::Number> number = NumberIn(cell)) {
      io::SetNumber(tensor, i, *number);
    } else {
      Refuse(io::JsonString(cell.substr(0, 40)), " is not a plain number");
    }
  }

  std::vector<std::string> Cells(int64_t sample) const {
    std::vector<io::CsvRow> rows = io::SplitRows(Record(sample), delimiter_);
    if (rows.size() != 1) Refuse("it has a carriage return with no line feed");
    if (!rows[0].closed) Refuse("it has a quote that is never closed");
    return std::move(rows[0].cells);
  }

  void ReadHeadings(const std::vector<std::string>& cells) {
    width_ = cells.size();
    std::vector<size_t> others;
    for (size_t column = 0; column < width_; ++column) {
      const auto input = std::ranges::find_if(inputs_, [&](const TensorInfo& one) {
        return NamesColumn(one, absl::StripAsciiWhitespace(cells[column]));
      });
      (input != inputs_.end() ? columns_[input - inputs_.begin()] : others).push_back(column);
    }
    const bool strings = std::ranges::count(inputs_, DType::kString, &TensorInfo::dtype) > 0;
    if (others.size() < width_ || (!strings && std::ranges::none_of(cells, [](auto& cell) {
          return NumberIn(cell).has_value();
        }))) {
      SkipFirst();
      std::erase_if(others,
                    [&](size_t column) { return cells[column].empty(); });  // pandas' index.
    }
    const bool one_unnamed = std::ranges::count(columns_, std::vector<size_t>()) == 1;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!columns_[i].empty()) continue;
      if (!one_unnamed || others.empty()) Refuse("no column is headed \"", inputs_[i].name, "\"");
      columns_[i] = others;
    }
  }

  std::vector<TensorInfo> inputs_;
  std::vector<std::vector<size_t>> columns_;  // Of each input.
  char delimiter_ = ',';
  size_t width_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenJsonLines(const std::filesystem::path& path,
                                      std::vector<TensorInfo> inputs) {
  return std::make_unique<JsonLinesSource>(path, std::move(inputs));
}

std::unique_ptr<Source> OpenCsv(const std::filesystem::path& path, std::vector<TensorInfo> inputs) {
  return std::make_unique<CsvSource>(path, std::move(inputs));
}

}  // namespace runnel::batch

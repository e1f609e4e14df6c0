#include "tensor_io/csv_rows.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace runnel::io {
namespace {

class Splitter {
 public:
  Splitter(std::string_view text, char delimiter)
      : rest_(text), delimiter_(delimiter), stops_{'\r', '\n', delimiter} {
    if (delimiter == kWhitespace) stops_ += '\t';
  }

  bool done() const { return rest_.empty(); }

  CsvRow Row() {
    CsvRow row{.line = line_};
    if (delimiter_ == kWhitespace) SkipAny(" \t");
    do {
      row.cells.push_back(Cell(row));
    } while (SkipDelimiter());
    // Python's csv module on Windows doubles the CR.
    for (const std::string_view end : {"\r\r\n", "\r\n", "\n", "\r"}) {
      if (absl::ConsumePrefix(&rest_, end)) break;
    }
    ++line_;
    return row;
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool SkipAny(std::string_view characters) {
    return !Take(rest_.find_first_not_of(characters)).empty();
  }

  bool SkipDelimiter() {
    if (delimiter_ == kWhitespace) return SkipAny(" \t");
    return delimiter_ != kWholeLines && absl::ConsumePrefix(&rest_, {&delimiter_, 1});
  }

  std::string Cell(CsvRow& row) {
    std::string cell;
    const size_t first = rest_.find_first_not_of(' ');
    if (delimiter_ != kWholeLines && first != std::string_view::npos && rest_[first] == '"') {
      Take(first + 1);
      while (true) {
        cell += Take(rest_.find('"'));
        row.closed = !Take(1).empty();
        if (!rest_.starts_with('"')) break;
        cell += Take(1);
      }
      line_ += static_cast<int>(std::ranges::count(cell, '\n'));
    }
    return cell += Take(rest_.find_first_of(stops_));
  }

  std::string_view rest_;
  const char delimiter_;
  std::string stops_;
  int line_ = 1;
};

}  // namespace

std::vector<CsvRow> SplitRows(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows;
  for (Splitter splitter(text, delimiter); !splitter.done();) rows.push_back(splitter.Row());
  return rows;
}

}  // namespace runnel::io

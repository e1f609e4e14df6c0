#include "tensor_io/csv_rows.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace runnel::io {
namespace {

// The longest first. Python's csv module on Windows doubles the CR.
constexpr std::string_view kLineEnds[] = {"\r\r\n", "\r\n", "\n", "\r"};

class Splitter {
 public:
  Splitter(std::string_view text, char delimiter)
      : rest_(text),
        delimiter_(delimiter),
        other_delimiter_(delimiter == kWhitespace ? '\t' : delimiter) {}

  // Returns how much text is left.
  size_t Split(CsvRow& row, bool spaced) {
    row.quoted = false;
    row.closed = true;
    if (delimiter_ == kWhitespace) SkipDelimiter();
    size_t count = 0;
    do {
      if (count == row.cells.size()) row.cells.emplace_back();
      if (spaced && count > 0) absl::ConsumePrefix(&rest_, " ");
      ReadCell(row.cells[count++], row);
    } while (SkipDelimiter());
    row.cells.resize(count);
    for (const std::string_view end : kLineEnds) {
      if (absl::ConsumePrefix(&rest_, end)) break;
    }
    return rest_.size();
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool SkipDelimiter() {
    if (delimiter_ == kWhitespace) return !Take(rest_.find_first_not_of(" \t")).empty();
    return delimiter_ != kWholeLines && rest_.starts_with(delimiter_) && !Take(1).empty();
  }

  void ReadCell(std::string& cell, CsvRow& row) {
    cell.clear();
    const size_t first = rest_.find_first_not_of(' ');
    const bool quoted =
        delimiter_ != kWholeLines && first != std::string_view::npos && rest_[first] == '"';
    if (quoted) {
      row.quoted = true;
      Take(first + 1);
      while (true) {
        cell += Take(rest_.find('"'));
        row.closed &= !Take(1).empty();
        if (!rest_.starts_with('"')) break;
        cell += Take(1);
      }
    }
    const auto ends_cell = [&](char c) {
      return c == delimiter_ || c == other_delimiter_ || c == '\n' || c == '\r';
    };
    const std::string_view bare = Take(std::ranges::find_if(rest_, ends_cell) - rest_.begin());
    if (!quoted) cell = bare;
    // Then the first quote was likely no more than text, and may have swallowed whole rows.
    if (quoted && bare.find_first_not_of(" \t") != std::string_view::npos) row.closed = false;
  }

  std::string_view rest_;
  const char delimiter_;
  const char other_delimiter_;
};

// In a quoted cell.
int64_t CountLineEnds(std::string_view cell) {
  const int64_t line_feeds = std::ranges::count(cell, '\n');
  return line_feeds > 0 ? line_feeds : std::ranges::count(cell, '\r');
}

}  // namespace

size_t SplitRow(std::string_view text, char delimiter, CsvRow& row, bool spaced) {
  const std::string_view whole = absl::StripSuffix(text, "\x1A");  // DOS's end of file.
  const size_t left = Splitter(whole, delimiter).Split(row, spaced);
  return left == 0 ? text.size() : whole.size() - left;
}

RowReader::RowReader(const ReadAt& text, char delimiter)
    : text_(text),
      delimiter_(delimiter),
      offset_(text(0, std::ssize(kUtf8Mark)) == kUtf8Mark ? std::ssize(kUtf8Mark) : 0) {}

const CsvRow* RowReader::Next() {
  constexpr size_t kChunkBytes = 1 << 16;
  while (true) {
    const std::string_view rest = std::string_view(buffer_).substr(used_);
    if (ended_ && rest.empty()) return nullptr;
    const size_t length = SplitRow(rest, delimiter_, row_);
    if (ended_ || length + kLineEnds[0].size() <= rest.size()) {
      row_.offset = offset_;
      row_.line = line_++;
      for (size_t i = 0; row_.quoted && i < row_.cells.size(); ++i)
        line_ += CountLineEnds(row_.cells[i]);
      used_ += length;
      offset_ += static_cast<int64_t>(length);
      return &row_;
    }
    // The row, or its line end, may go on past the buffer.
    const size_t wanted = std::max(kChunkBytes, 2 * rest.size());
    buffer_ = text_(offset_, static_cast<int64_t>(wanted));
    used_ = 0;
    ended_ = buffer_.size() < wanted;
  }
}

int64_t LineAt(const ReadAt& text, char delimiter, int64_t offset) {
  RowReader reader(text, delimiter);
  const CsvRow* row = reader.Next();
  while (row != nullptr && row->offset < offset) row = reader.Next();
  return row != nullptr ? row->line : 0;
}

}  // namespace runnel::io

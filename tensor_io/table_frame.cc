#include "tensor_io/table_frame.h"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "tensor_io/cells.h"
#include "tensor_io/headings.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

bool HasNumber(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](auto& cell) { return NumberIn(cell).has_value(); });
}

// The number of empty cells at its start.
size_t Indent(const CsvRow& row) {
  return std::ranges::find_if(row.cells, [](auto& cell) { return !Trim(cell).empty(); }) -
         row.cells.begin();
}

// Whether the cells that `row` has are "0", "1", "2" and so on, as pandas heads unnamed columns.
bool Counts(const CsvRow& row) {
  const size_t indent = Indent(row);
  for (size_t i = indent, extent = Extent(row); i < extent; ++i) {
    if (Trim(row.cells[i]) != absl::StrCat(i - indent)) return false;
  }
  return true;
}

// NumPy writes a header as "# x y", where the mark is no column.
void JoinCommentMark(CsvRow& row) {
  if (row.cells.size() < 2 || row.cells[0] != "#") return;
  row.cells.erase(row.cells.begin());
  row.cells[0].insert(0, "# ");
}

// The first rows of a text that are not empty, under one delimiter, and what they suggest.
class Head {
 public:
  // Reads from line `first` on.
  Head(const ReadAt& text, char delimiter, int64_t first, const TableClues& clues)
      : clues_(&clues), delimiter_(delimiter), first_(first) {
    constexpr int64_t kBytes = 1 << 16;
    constexpr size_t kMinRows = 4;    // However long they are: a title, a header and two of data.
    constexpr size_t kMaxRows = 200;  // Besides comments.
    RowReader reader(text, delimiter);
    bool after_gap = false;
    size_t count = 0;
    while (count == 0 || rows_.size() < kMinRows ||
           (count < kMaxRows && reader.offset() < kBytes)) {
      const CsvRow* row = reader.Next();
      if (row == nullptr) break;
      if (row->line < first) continue;
      const bool empty = Extent(*row) == 0 && !(row->quoted && row->cells.size() == 1);
      if (!empty) rows_.push_back({*row, reader.offset(), after_gap});
      if (!empty && delimiter == kWhitespace) JoinCommentMark(rows_.back());
      count += empty || IsComment(rows_.size() - 1) ? 0 : 1;
      after_gap = empty;
    }
    named_ = FindNamedHeader();
  }

  // The delimiter with the most is the table's.
  auto Merit() const {
    int64_t numbers = 0;
    for (const Row& row : rows_) {
      for (const std::string& cell : row.cells)
        numbers += clues_->numbers && NumberIn(cell) ? 1 : 0;
    }
    const auto like_last = [&](const Row& row) {
      return row.cells.size() > 1 && row.cells.size() == rows_.back().cells.size();
    };
    return std::tuple(
        numbers > 0, named_ ? 1 + RowsThatFit(*named_) : 0, numbers,
        !rows_.empty() && std::ranges::all_of(rows_, like_last),
        !clues_->numbers && !named_ && delimiter_ == (clues_->extension == ".tsv" ? '\t' : ','));
  }

  // Whether this is surely a table of several columns, and not lines of prose.
  bool HasNamedColumns() const {
    return named_ && Extent(rows_[*named_]) > 1 && *named_ + 1 < rows_.size() &&
           RowsThatFit(*named_) == rows_.size() - *named_ - 1;
  }

  TableFrame Frame() const {
    TableFrame frame{.delimiter = delimiter_};
    const auto [top, headed] = named_ ? std::pair(*named_, true) : FindUnnamedTop();
    for (size_t i = 0; i < top; ++i) frame.titles.push_back(rows_[i].line);
    if (top == rows_.size()) {
      frame.data_offset = rows_.empty() ? 0 : rows_.back().end;
      return frame;
    }
    const Row& first = rows_[top];
    frame.top = first.line;
    // Empty lines that start a file of sentences are sentences too.
    frame.data_offset = headed ? first.end : delimiter_ == kWholeLines ? 0 : first.offset;
    FindMargins(top, frame);
    // Above a single column, empty lines could be missing values, so they are reported.
    if (!headed && top == 0 && frame.data_offset > 0 && frame.right - frame.left == 1) {
      for (int64_t line = first_; line < first.line; ++line) frame.titles.push_back(line);
    }
    if (headed) {
      frame.headings = first.cells;
      frame.headings.resize(frame.right);
      frame.spaced = std::ranges::all_of(std::span(frame.headings).subspan(1),
                                         [](auto& heading) { return heading.starts_with(' '); });
    } else if (clues_->numbers && top + 1 < rows_.size() && Counts(first)) {
      WeighColumnNumbers(top, frame);
    }
    return frame;
  }

 private:
  struct Row : CsvRow {
    int64_t end;     // The offset of the next line.
    bool after_gap;  // Whether an empty row is just above.
  };

  bool IsComment(size_t i) const { return clues_->numbers && LooksLikeComment(rows_[i]); }

  // How many rows under `header` have its columns, and no others.
  size_t RowsThatFit(size_t header) const {
    const size_t extent = Extent(rows_[header]);
    return std::ranges::count_if(std::span(rows_).subspan(header + 1), [&](const Row& row) {
      return row.cells.size() >= extent && Extent(row) <= rows_[header].cells.size();
    });
  }

  // Whether row `i` is set apart from a header further down, by its length or by an empty row.
  bool IsTitle(size_t i, size_t header) const {
    return IsComment(i) || Extent(rows_[i]) < Extent(rows_[header]) ||
           std::ranges::any_of(std::span(rows_).subspan(i + 1, header - i), &Row::after_gap);
  }

  // The row with the most names, and of those the longest, that has no data above it.
  std::optional<size_t> FindNamedHeader() const {
    constexpr size_t kMaxTitles = 20;
    std::optional<size_t> best;
    std::pair<int64_t, size_t> most(1, 0);
    size_t titles = delimiter_ == kWholeLines ? kMaxTitles : 0;
    for (size_t i = 0; i < rows_.size() && titles <= kMaxTitles; titles += IsComment(i++) ? 0 : 1) {
      const auto is_here = [&](const std::string& name) {
        return std::ranges::any_of(rows_[i].cells, [&](auto& cell) { return Heads(cell, name); });
      };
      const std::pair merit(std::ranges::count_if(clues_->names, is_here), Extent(rows_[i]));
      if (merit <= most || (i + 1 < rows_.size() && RowsThatFit(i) == 0)) continue;
      size_t above = 0;
      while (above < i && (IsTitle(above, i) || (clues_->numbers && !HasNumber(rows_[above]))))
        ++above;
      if (above == i) std::tie(best, most) = std::pair(i, merit);
    }
    return best;
  }

  // pandas leaves the heading of its index empty.
  bool HeadsIndex(size_t i) const {
    return i + 1 < rows_.size() && Indent(rows_[i + 1]) + 1 == Indent(rows_[i]) &&
           (clues_->numbers ? Counts(rows_[i]) : rows_[i + 1].cells[0] == "0");
  }

  // The table's first row, and whether that is a header.
  std::pair<size_t, bool> FindUnnamedTop() const {
    if (!clues_->numbers) return {0, HeadsIndex(0)};
    std::vector<size_t> words;  // The rows of them above the first with data.
    size_t data = 0;
    for (; data < rows_.size(); ++data) {
      const Row& row = rows_[data];
      if (IsComment(data)) continue;
      if (HeadsIndex(data)) return {data, true};
      if (HasNumber(row) || std::ranges::none_of(row.cells, IsWord)) break;
      words.push_back(data);
    }
    if (words.empty()) return {data, false};
    // Only one of them is the header. Any under it is data, and will be refused.
    const size_t header = *std::ranges::find_if(
        words, [&](size_t i) { return i == words.back() || !IsTitle(i, words.back()); });
    if (data == rows_.size()) return {header, true};
    const bool covers = Extent(rows_[header]) >= Extent(rows_[data]) && RowsThatFit(header) > 0;
    return covers ? std::pair(header, true) : std::pair(data, false);
  }

  void FindMargins(size_t top, TableFrame& frame) const {
    frame.left = rows_[top].cells.size();
    for (size_t i = top; i < rows_.size(); ++i) {
      if (i > top && IsComment(i) && rows_[i].cells.size() != rows_[top].cells.size()) continue;
      frame.left = std::min(frame.left, Indent(rows_[i]));
      frame.right = std::max(frame.right, Extent(rows_[i]));
    }
    frame.right = std::clamp<size_t>(frame.right, 1, rows_[top].cells.size());
    frame.left = std::min(frame.left, frame.right - 1);
  }

  // A program that writes whole numbers as "4.0" has not written "0,1,2" as data.
  void WeighColumnNumbers(size_t top, TableFrame& frame) const {
    const auto has_integer = [](const Row& row) {
      return std::ranges::any_of(row.cells, [](const std::string& cell) {
        return !Trim(cell).empty() && cell.find_first_not_of("+-0123456789 ") == std::string::npos;
      });
    };
    const bool stands_out = std::ranges::none_of(std::span(rows_).subspan(top + 1), has_integer);
    if (stands_out && frame.right - frame.left > 1) {
      Refuse("line ", frame.top,
             " may be data or the numbers of the columns; delete it, or write it as 0.0, 1.0 and "
             "so on");
    }
    frame.may_be_numbered = true;
  }

  const TableClues* clues_;
  char delimiter_;
  int64_t first_;
  std::vector<Row> rows_;
  std::optional<size_t> named_;  // The header, if it has one of the names.
};

// Excel's own way to name the delimiter is a first line such as "sep=;".
std::optional<char> StatedDelimiter(const ReadAt& text) {
  constexpr std::string_view kHint = "sep=";
  RowReader reader(text, kWholeLines);
  const CsvRow* row = reader.Next();
  if (row == nullptr || !row->cells[0].starts_with(kHint) ||
      row->cells[0].size() != kHint.size() + 1) {
    return std::nullopt;
  }
  return row->cells[0].back();
}

}  // namespace

TableFrame FindTable(const ReadAt& text, const TableClues& clues) {
  if (const std::optional<char> delimiter = StatedDelimiter(text))
    return Head(text, *delimiter, 2, clues).Frame();
  // Of two that are as good, the one that a cell is less likely to hold wins.
  Head best(text, '\t', 1, clues);
  auto most = best.Merit();
  for (const char delimiter : {';', '|', ',', kWhitespace}) {
    if (delimiter == kWhitespace && clues.strings) continue;
    Head head(text, delimiter, 1, clues);
    if (const auto merit = head.Merit(); merit > most) {
      most = merit;
      best = std::move(head);
    }
  }
  const bool prose = clues.sentences && clues.extension != ".csv" && clues.extension != ".tsv";
  TableFrame frame =
      prose && !best.HasNamedColumns() ? Head(text, kWholeLines, 1, clues).Frame() : best.Frame();
  frame.may_be_prose = prose;
  return frame;
}

size_t Extent(const CsvRow& row) {
  size_t extent = row.cells.size();
  while (extent > 0 && Trim(row.cells[extent - 1]).empty()) --extent;
  return extent;
}

bool LooksLikeComment(const CsvRow& row) {
  const std::string_view first = Trim(row.cells[0]);
  return first.starts_with('#') && (first.size() == 1 || !absl::ascii_isupper(first[1]));
}

}  // namespace runnel::io

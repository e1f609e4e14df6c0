#include "tensor_io/table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tensor_io/cells.h"
#include "tensor_io/headings.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

bool IsText(const TensorInfo& input) { return input.dtype == DType::kString; }

bool HasLineEnd(const std::string& cell) { return cell.find_first_of("\r\n") != std::string::npos; }

// How many values `input` takes for each entry of its first dimension, if its shape says.
std::optional<double> RowSize(const TensorInfo& input) {
  if (!input.shape) return std::nullopt;
  double size = 1;
  for (size_t axis = 1; axis < input.shape->size(); ++axis) {
    if ((*input.shape)[axis] < 0) return std::nullopt;
    size *= static_cast<double>((*input.shape)[axis]);
  }
  return size;
}

bool Takes(const TensorInfo& input, size_t columns) {
  return RowSize(input) == static_cast<double>(columns);
}

std::string Counted(double count, std::string_view noun) {
  return absl::StrCat(static_cast<int64_t>(std::min(count, 1e18)), " ", noun,
                      count == 1 ? "" : "s");
}

// Some lines of a text, of which a message shows the first few.
class Lines {
 public:
  void Add(int64_t line) {
    if (++count_ <= kShown) shown_.push_back(line);
  }

  // Takes all of `later`, whose lines come after these.
  void Take(Lines& later) {
    for (const int64_t line : later.shown_) Add(line);
    count_ += later.count_ - std::ssize(later.shown_);
    later.count_ = 0;
    later.shown_.clear();
  }

  bool empty() const { return count_ == 0; }

  std::string Text() const {
    return absl::StrCat(count_ == 1 ? "line " : "lines ", absl::StrJoin(shown_, ", "),
                        count_ > kShown ? absl::StrCat(" and ", count_ - kShown, " more") : "");
  }

 private:
  static constexpr int64_t kShown = 5;

  int64_t count_ = 0;
  std::vector<int64_t> shown_;
};

}  // namespace

Table::Table(ReadAt text, std::string_view extension, std::vector<TensorInfo> inputs,
             const std::vector<std::string>& keep)
    : text_(std::move(text)), inputs_(std::move(inputs)), columns_(inputs_.size()) {
  TableClues clues{.extension = extension,
                   .names = keep,
                   .numbers = !std::ranges::all_of(inputs_, IsText),
                   .strings = std::ranges::any_of(inputs_, IsText)};
  for (const TensorInfo& input : inputs_) clues.names.push_back(input.name);
  clues.sentences =
      clues.strings && clues.names.size() == 1 && RowSize(inputs_[0]).value_or(1) == 1;
  frame_ = FindTable(text_, clues);
  if (frame_.top > 0) Within(absl::StrCat("line ", frame_.top), [&] { AssignColumns(keep); });
  IndexRows();
  CheckWidths();
  NoteTotals();
}

void Table::AssignColumns(const std::vector<std::string>& keep) {
  const bool headed = !frame_.headings.empty();
  const auto refuse_absent = [&](const std::string& name) {
    std::vector<size_t> all;
    for (size_t column = frame_.left; column < frame_.right; ++column) all.push_back(column);
    Refuse("no column is headed \"", name, "\"; ",
           headed ? absl::StrCat("there are ", Describe(all)) : "add a header that names them");
  };
  for (const std::string& name : keep) {
    const std::vector<size_t> columns = ColumnsByName(frame_.headings, {&name, 1})[0];
    if (columns.empty()) refuse_absent(name);
    if (columns.size() > 1) Refuse(columns.size(), " columns are headed \"", name, "\"");
    kept_.push_back(columns[0]);
  }
  std::vector<std::string> names;
  names.reserve(inputs_.size());
  for (const TensorInfo& input : inputs_) names.push_back(input.name);
  columns_ = ColumnsByName(frame_.headings, names);

  // Under "x,y,z", an only input "x" of three values takes them all.
  const size_t spare = LeftOver().size();
  if (inputs_.size() == 1 && columns_[0].size() == 1 && spare > 0 && Takes(inputs_[0], spare + 1))
    columns_[0].clear();

  const std::vector<size_t> left_over = LeftOver();
  const bool one_unnamed = std::ranges::count(columns_, std::vector<size_t>()) == 1;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const bool named = !columns_[i].empty();
    if (!named && (!one_unnamed || left_over.empty())) refuse_absent(names[i]);
    if (!named) columns_[i] = left_over;
    // A name leaves no doubt, unless the input has room for more columns or it may be a sentence.
    const bool evident =
        named && (left_over.empty() || RowSize(inputs_[i])) && !frame_.may_be_prose;
    if (headed && !evident) {
      notes_.push_back(absl::StrCat("\"", names[i], "\" takes ", Describe(columns_[i]),
                                    ", by the header on line ", frame_.top));
    }
  }
  if (!headed &&
      (frame_.may_be_numbered || (IsText(inputs_[0]) && frame_.delimiter != kWholeLines))) {
    notes_.push_back(absl::StrCat("line ", frame_.top,
                                  " is taken for data, since it does not name \"", names[0], "\""));
  }
}

// A first column with no heading is pandas' index.
std::vector<size_t> Table::LeftOver() const {
  std::vector<bool> taken(frame_.right);
  for (const std::vector<size_t>& columns : columns_) {
    for (const size_t column : columns) taken[column] = true;
  }
  for (const size_t column : kept_) taken[column] = true;
  if (!frame_.headings.empty() && Trim(frame_.headings[frame_.left]).empty())
    taken[frame_.left] = true;
  std::vector<size_t> left_over;
  for (size_t column = frame_.left; column < frame_.right; ++column) {
    if (!taken[column]) left_over.push_back(column);
  }
  return left_over;
}

std::string Table::Describe(std::span<const size_t> columns) const {
  constexpr size_t kShown = 8;
  std::string text = Counted(static_cast<double>(columns.size()), "column");
  for (size_t i = 0; i < columns.size() && !frame_.headings.empty(); ++i) {
    if (i + 1 >= kShown && i + 1 < columns.size()) continue;
    absl::StrAppend(&text,
                    i == 0        ? " ("
                    : i >= kShown ? ", ..., "
                                  : ", ",
                    Quoted(Trim(frame_.headings[columns[i]])), i + 1 == columns.size() ? ")" : "");
  }
  return text;
}

void Table::IndexRows() {
  std::vector<size_t> numeric;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!IsText(inputs_[i])) numeric.insert(numeric.end(), columns_[i].begin(), columns_[i].end());
  }
  // In a column of text, "#1" is data.
  const bool starts_with_number = std::ranges::count(numeric, 0) > 0;
  const bool one_column = frame_.right - frame_.left == 1;
  Lines skipped;
  for (const int64_t line : frame_.titles) skipped.Add(line);
  Lines gap;  // The empty rows since the last with data.
  size_t filled = 0;
  DecimalMarks marks;
  RowReader reader(text_, frame_.delimiter);
  int64_t end = 0;
  while (const CsvRow* row = reader.Next()) {
    if (row->offset < frame_.data_offset || frame_.top == 0) continue;
    const bool empty = Extent(*row) == 0 && !(one_column && row->quoted);
    if (empty && !one_column) {
      if (filled > 0 || !frame_.headings.empty()) gap.Add(row->line);
    } else if (!numeric.empty() && LooksLikeComment(*row) && (starts_with_number || !Fits(*row))) {
      if (std::ranges::any_of(row->cells, HasLineEnd))
        Refuse("line ", row->line, ": a quote in this comment takes in the lines below; remove it");
      skipped.Take(gap);
      skipped.Add(row->line);
    } else {
      // In a single column an empty row is a missing value, unless no other follows it.
      starts_.push_back(row->offset);
      if (empty) continue;
      filled = starts_.size();
      end = reader.offset();
      skipped.Take(gap);
      if (!Fits(*row)) continue;  // Read() refuses it.
      for (const size_t column : numeric) marks.See(row->cells[column], row->line);
    }
  }
  marks.Check();
  starts_.resize(filled);
  starts_.push_back(end);
  if (!skipped.empty())
    notes_.push_back(absl::StrCat("left out as a title, a comment or empty: ", skipped.Text()));
}

bool Table::is_vector() const {
  const std::optional<std::vector<int64_t>>& shape = inputs_[0].shape;
  return rows() == 1 && inputs_.size() == 1 && kept_.empty() && shape && shape->size() == 1;
}

void Table::CheckWidths() const {
  if (rows() == 0 || is_vector()) return;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorInfo& input = inputs_[i];
    const std::optional<double> size = RowSize(input);
    if (!size || Takes(input, columns_[i].size())) continue;
    const bool split_number = *size == 1 && columns_[i].size() == 2 && frame_.delimiter == ',';
    const std::string remedy =
        split_number && !IsText(input)
            ? absl::StrCat("; if the commas are decimal marks, head the column \"", input.name,
                           "\", and otherwise add a header that names both")
            : "; add a header that names its columns";
    Refuse("line ", frame_.top, ": \"", input.name, "\" takes ", Counted(*size, "value"),
           " a row, but gets ", Describe(columns_[i]), frame_.headings.empty() ? remedy : "");
  }
}

// A spreadsheet's row of sums looks like any other, but for its label.
void Table::NoteTotals() {
  if (rows() < 2 || frame_.right - frame_.left < 2) return;
  CsvRow last;
  SplitRow(text_(starts_[rows() - 1], starts_[rows()] - starts_[rows() - 1]), frame_.delimiter,
           last);
  const std::string_view label = Fits(last) ? Trim(last.cells[frame_.left]) : "";
  constexpr std::string_view kLabels[] = {"total", "totals", "grand total", "sum", "average"};
  if (std::ranges::count(kLabels, absl::AsciiStrToLower(absl::StripSuffix(label, ":"))) > 0)
    notes_.push_back(
        absl::StrCat("the last row is taken for data, though it starts with ", Quoted(label)));
}

bool Table::Fits(const CsvRow& row) const {
  const auto is_empty = [](const std::string& cell) { return Trim(cell).empty(); };
  return row.cells.size() >= frame_.right && Extent(row) <= frame_.right &&
         std::ranges::all_of(std::span(row.cells).first(frame_.left), is_empty);
}

CsvRow Table::RowAt(int64_t row) const {
  CsvRow found;
  found.cells.reserve(frame_.right);
  SplitRow(text_(starts_[row], starts_[row + 1] - starts_[row]), frame_.delimiter, found,
           frame_.spaced);
  if (!found.closed)
    Refuse(
        "it has a quote that is never closed at the end of a cell; quote that cell whole, and "
        "double the quotes in it");
  if (Extent(found) == 0) found.cells.resize(frame_.right);
  if (Fits(found)) return found;
  if (found.cells.size() == frame_.right) Refuse("it has a cell to the left of the table");
  Refuse("it has ", Counted(static_cast<double>(found.cells.size()), "cell"), ", but line ",
         frame_.top, " has ", frame_.right);
}

void Table::Read(int64_t row, std::span<Tensor> tensors, int64_t place) const {
  const CsvRow found = RowAt(row);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    size_t next = place * columns_[i].size();
    for (const size_t column : columns_[i]) {
      try {
        StoreCell(found.cells[column], tensors[i], next++);
      } catch (const Error& error) {
        Refuse(error.what(), " (column ",
               frame_.headings.empty() ? absl::StrCat(column + 1)
                                       : Quoted(Trim(frame_.headings[column])),
               ")");
      }
    }
  }
}

std::vector<Tensor> Table::Kept(int64_t row) const {
  const CsvRow found = RowAt(row);
  std::vector<Tensor> kept;
  for (const size_t column : kept_)
    StoreCell(found.cells[column], kept.emplace_back(DType::kString, std::vector<int64_t>()), 0);
  return kept;
}

int64_t Table::LineOf(int64_t row) const { return LineAt(text_, frame_.delimiter, starts_[row]); }

}  // namespace runnel::io

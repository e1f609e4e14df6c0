#include "tensor_io/csv.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "tensor_io/csv_rows.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {
namespace {

using Rows = std::vector<CsvRow>;

// ---- Cells

// Without the spaces around it, and with a typesetter's minus sign as a hyphen.
std::string Tidy(std::string_view cell) {
  return std::string(
      absl::StripAsciiWhitespace(absl::StrReplaceAll(cell, {{"\u00A0", " "}, {"\u2212", "-"}})));
}

std::optional<Number> ParseCell(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return ParseNumber(cell);
}

// Whether `cell` can only be a heading, and not a mistyped or missing number.
bool IsWord(const std::string& cell) {
  constexpr std::string_view kMissing[] = {"na", "n/a", "null", "none", "#n/a", "?"};
  return !ParseCell(cell) && cell.find_first_of("0123456789+-.") != 0 &&
         std::ranges::count(kMissing, absl::AsciiStrToLower(cell)) == 0;
}

// "1,234" might be a thousand and more, while "0,234" and "1,5" cannot be.
bool MayBeGrouped(std::string_view cell) {
  cell.remove_prefix(cell.find_first_not_of("+-"));
  const size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0' &&
         std::ranges::all_of(cell.substr(comma + 1), absl::ascii_isdigit);
}

// ---- Finding the table in the text

// The delimiter that yields the most numbers, or the input's name, near the start.
char FindDelimiter(std::string_view text, const std::string& name) {
  constexpr size_t kSampleBytes = 1 << 16;
  char best = ',';
  int64_t best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', kWhitespace}) {
    int64_t score = 0;
    for (const CsvRow& row : SplitRows(text.substr(0, kSampleBytes), delimiter)) {
      score += std::ranges::count_if(row.cells, [&](const std::string& cell) {
        return cell == name || ParseCell(Tidy(cell));
      });
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

char StringDelimiter(std::string_view text, std::string_view extension) {
  if (extension == ".tsv") return '\t';
  if (extension != ".csv") return kWholeLines;
  const auto width = [&](char delimiter) {
    const Rows first = SplitRows(text.substr(0, text.find('\n')), delimiter);
    return first.empty() ? 0 : first[0].cells.size();
  };
  return width(',') == 1 && width(';') > 1 ? ';' : ',';
}

bool IsBlank(const CsvRow& row) { return std::ranges::all_of(row.cells, &std::string::empty); }

bool TakesOneValueARow(const TensorInfo& input) {
  return input.shape && std::all_of(input.shape->begin() + (input.shape->empty() ? 0 : 1),
                                    input.shape->end(), [](int64_t size) { return size == 1; });
}

// If one of the first `depth` rows has a cell `name`, keeps only the cells below it.
void SelectColumn(Rows& rows, const std::string& name, size_t depth) {
  for (size_t i = 0; i < std::min(depth, rows.size()); ++i) {
    const size_t width = rows[i].cells.size();
    const size_t column = std::ranges::find(rows[i].cells, name) - rows[i].cells.begin();
    if (column == width) continue;
    rows.erase(rows.begin(), rows.begin() + i + 1);
    if (width > 1) std::erase_if(rows, IsBlank);
    for (CsvRow& row : rows) {
      if (row.cells.size() != width) {
        Refuse("line ", row.line, " has ", row.cells.size(), " cells, but the header has ", width);
      }
      if (row.cells[column].empty() && width > 1)
        Refuse("line ", row.line, " has no \"", name, "\"");
      row.cells = {row.cells[column]};
    }
    return;
  }
}

// Whether `cells` are "0", "1", "2" and so on.
bool Counts(std::span<const std::string> cells) {
  size_t next = 0;
  return std::ranges::all_of(cells,
                             [&](const std::string& cell) { return cell == absl::StrCat(next++); });
}

// Drops the columns at either side that are empty in every row.
void DropMargins(Rows& rows) {
  size_t first = std::string::npos;
  size_t end = 0;
  for (const CsvRow& row : rows) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].empty()) continue;
      first = std::min(first, i);
      end = std::max(end, i + 1);
    }
  }
  for (CsvRow& row : rows) {
    row.cells.resize(std::min(end, row.cells.size()));
    row.cells.erase(row.cells.begin(), row.cells.begin() + std::min(first, row.cells.size()));
  }
}

// Leaves only the numbers of a table.
void DropFraming(Rows& rows) {
  std::erase_if(rows, [](const CsvRow& row) {
    return row.cells[0].starts_with('#') &&
           (row.cells[0].size() == 1 || !absl::ascii_isupper(row.cells[0][1]));
  });
  DropMargins(rows);
  // pandas heads its index with an empty cell, and unnamed columns with their numbers.
  const auto heads_index = [](const CsvRow& row) {
    return row.cells.size() > 1 && row.cells[0].empty() && !row.cells[1].empty();
  };
  const auto data = std::ranges::find_if_not(rows, [&](const CsvRow& row) {
    return std::ranges::all_of(row.cells, IsWord) ||
           (heads_index(row) && Counts(std::span(row.cells).subspan(1)));
  });
  const bool has_header = data != rows.begin();
  const bool indexed = has_header && heads_index(*(data - 1));
  rows.erase(rows.begin(), data);
  while (!rows.empty() && IsBlank(rows.back())) rows.pop_back();
  DropMargins(rows);
  if (rows.empty()) return;
  // In a single column, an empty row may be a missing value.
  if (rows[0].cells.size() > 1) std::erase_if(rows, IsBlank);
  if (indexed) {
    for (CsvRow& row : rows) row.cells.erase(row.cells.begin());
  }

  const auto all_fractions = [](const CsvRow& row) {
    return std::ranges::all_of(row.cells,
                               [](const std::string& cell) { return cell.find('.') != cell.npos; });
  };
  if (!has_header && rows.size() > 1 && rows[0].cells.size() > 1 && Counts(rows[0].cells) &&
      std::all_of(rows.begin() + 1, rows.end(), all_fractions)) {
    Refuse("line ", rows[0].line,
           " may be data or the numbers of the columns; delete it, or write "
           "it as 0.0, 1.0 and so on");
  }
}

// ---- From the table to a tensor

void CheckDecimalMark(const Rows& rows) {
  std::string comma;  // The first cell with each mark, and where it is.
  std::string point;
  bool comma_is_decimal = false;
  for (const CsvRow& row : rows) {
    for (const std::string& cell : row.cells) {
      if (cell.find_first_of(",.") == std::string::npos || !ParseCell(cell)) continue;
      const bool has_comma = cell.find(',') != std::string::npos;
      std::string& first = has_comma ? comma : point;
      if (first.empty()) first = absl::StrCat("\"", cell, "\" on line ", row.line);
      comma_is_decimal |= has_comma && !MayBeGrouped(cell);
    }
  }
  if (!comma.empty() && !point.empty()) {
    Refuse(comma, " and ", point, " use different marks; save numbers with no thousands separator");
  }
  if (!comma.empty() && !comma_is_decimal) {
    Refuse(comma,
           " may have a decimal comma or a thousands separator; save numbers with a decimal "
           "point and no separator");
  }
}

// A single row or column may be a vector, and a row may be a flattened image.
std::vector<int64_t> ShapeFor(int64_t rows, int64_t columns, const TensorInfo& input) {
  if (!input.shape) return {rows, columns};
  std::vector<int64_t> shape = *input.shape;
  if (shape.empty() && rows * columns == 1) return {};
  if (shape.size() == 1 && (rows == 1 || columns == 1)) return {rows * columns};
  if (shape.size() <= 2) return {rows, columns};
  shape[0] = 1;
  double row_size = 1;
  for (const int64_t size : shape) row_size *= static_cast<double>(std::max<int64_t>(size, 0));
  if (row_size != static_cast<double>(columns)) return {rows, columns};
  shape[0] = rows;
  return shape;
}

void Store(const std::string& cell, Tensor& tensor, size_t i) {
  if (tensor.dtype() == DType::kString) {
    if (!IsUtf8(cell))
      Refuse("the text is not UTF-8; save it as UTF-8, or give raw bytes as @FILE");
    tensor.mutable_values<std::string>()[i] = cell;
    return;
  }
  if (cell.empty()) Refuse("a cell is empty; write nan for a missing value");
  const std::optional<Number> number = ParseCell(cell);
  if (!number) Refuse("\"", absl::Utf8SafeCEscape(cell.substr(0, 40)), "\" is not a plain number");
  SetNumber(tensor, i, *number);
}

Tensor ToTensor(const Rows& rows, const TensorInfo& input) {
  if (rows.empty()) Refuse("there is no row of ", DTypeName(input.dtype), " data");
  const size_t columns = rows[0].cells.size();
  for (const CsvRow& row : rows) {
    if (!row.closed) Refuse("line ", row.line, " has a quote that is never closed");
    if (row.cells.size() == columns) continue;
    Refuse("line ", row.line, " has ", row.cells.size(), " cells, but line ", rows[0].line, " has ",
           columns);
  }
  Tensor tensor(input.dtype, ShapeFor(std::ssize(rows), static_cast<int64_t>(columns), input));
  size_t next = 0;
  for (const CsvRow& row : rows) {
    Within(absl::StrCat("line ", row.line), [&] {
      for (const std::string& cell : row.cells) Store(cell, tensor, next++);
    });
  }
  return tensor;
}

}  // namespace

Tensor DecodeCsv(std::string_view text, std::string_view extension, const TensorInfo& input) {
  constexpr size_t kMaxHeaderDepth = 20;
  const bool strings = input.dtype == DType::kString;
  absl::ConsumeSuffix(&text, "\x1A");  // DOS's end of file.
  // Excel's own way to name the delimiter.
  constexpr std::string_view kHint = "sep=";
  const bool hinted = text.starts_with(kHint) && text.find_first_of("\r\n") == kHint.size() + 1;
  Rows rows = SplitRows(text, hinted    ? text[kHint.size()]
                              : strings ? StringDelimiter(text, extension)
                                        : FindDelimiter(text, input.name));
  if (hinted) rows.erase(rows.begin());
  if (strings) {
    if (extension == ".csv" || extension == ".tsv") SelectColumn(rows, input.name, 1);
    return ToTensor(rows, input);
  }
  for (CsvRow& row : rows) std::ranges::transform(row.cells, row.cells.begin(), Tidy);
  if (TakesOneValueARow(input)) SelectColumn(rows, input.name, kMaxHeaderDepth);
  DropFraming(rows);
  CheckDecimalMark(rows);
  return ToTensor(rows, input);
}

std::string EncodeCsv(const Tensor& tensor, char delimiter) {
  const size_t size = tensor.size();
  const size_t columns = size == 0 || tensor.shape().empty() ? 1 : size / tensor.shape()[0];
  std::string text;
  for (size_t i = 0; i < size; ++i) {
    const std::string cell = TextAt(tensor, i);
    if (tensor.dtype() == DType::kString) {
      absl::StrAppend(&text, cell.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"",
                      absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
    } else {
      text += cell;
    }
    text += (i + 1) % columns == 0 ? '\n' : delimiter;
  }
  return text;
}

}  // namespace runnel::io

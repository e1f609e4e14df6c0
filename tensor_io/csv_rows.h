// Splits delimited text into cells, with no regard to what they mean.

#ifndef RUNNEL_TENSOR_IO_CSV_ROWS_H_
#define RUNNEL_TENSOR_IO_CSV_ROWS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_io/text.h"

namespace runnel::io {

struct CsvRow {
  int64_t line = 0;    // Where it starts, from 1.
  int64_t offset = 0;  // The same in bytes, from 0.
  std::vector<std::string> cells;
  bool quoted = false;  // Whether any cell is.
  bool closed = true;   // False if a quoted cell does not end with its closing quote.
};

// In place of a delimiter.
inline constexpr char kWhitespace = ' ';   // Any run of spaces and tabs.
inline constexpr char kWholeLines = '\n';  // One cell a line, quotes and all.

// Puts the cells of the first row of `text` in `row`, and returns that row's length with its line
// end. Cells may be quoted as in RFC 4180. Lines end with LF, CRLF or CR. If `spaced`, one space
// after a delimiter is part of it.
size_t SplitRow(std::string_view text, char delimiter, CsvRow& row, bool spaced = false);

// The rows of a text in order, in memory that grows only with the longest.
class RowReader {
 public:
  // `text` outlives the reader.
  RowReader(const ReadAt& text, char delimiter);

  // Null at the end. Valid until the next call.
  const CsvRow* Next();

  // Where the next row starts.
  int64_t offset() const { return offset_; }

 private:
  const ReadAt& text_;
  const char delimiter_;
  int64_t offset_;
  int64_t line_ = 1;
  std::string buffer_;
  size_t used_ = 0;     // Of `buffer_`.
  bool ended_ = false;  // Whether `buffer_` reaches the end of the text.
  CsvRow row_;
};

// The line of the row that starts at `offset`. Reads all the text before it.
int64_t LineAt(const ReadAt& text, char delimiter, int64_t offset);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_CSV_ROWS_H_

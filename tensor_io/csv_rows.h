// Splits delimited text into cells, with no regard to what they mean.

#ifndef RUNNEL_TENSOR_IO_CSV_ROWS_H_
#define RUNNEL_TENSOR_IO_CSV_ROWS_H_

#include <string>
#include <string_view>
#include <vector>

namespace runnel::io {

struct CsvRow {
  int line = 0;  // Where it starts, from 1.
  std::vector<std::string> cells;
  bool closed = true;  // False if the text ends inside a quoted cell.
};

// In place of a delimiter.
inline constexpr char kWhitespace = ' ';   // Any run of spaces and tabs.
inline constexpr char kWholeLines = '\n';  // One cell a line, quotes and all.

// Cells may be quoted as in RFC 4180. Lines end with LF, CRLF or CR.
std::vector<CsvRow> SplitRows(std::string_view text, char delimiter);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_CSV_ROWS_H_

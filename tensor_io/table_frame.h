// Where the table lies in a text, as its first rows show.

#ifndef RUNNEL_TENSOR_IO_TABLE_FRAME_H_
#define RUNNEL_TENSOR_IO_TABLE_FRAME_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_io/csv_rows.h"

namespace runnel::io {

// What is known of a table before it is read.
struct TableClues {
  std::string_view extension;      // Of its file, in lower case.
  std::vector<std::string> names;  // That its header may have.
  bool numbers = false;            // Whether any column is read as numbers.
  bool strings = false;            // Whether any is read as text.
  bool sentences = false;          // Whether one string a row is all that is wanted.
};

struct TableFrame {
  char delimiter = ',';
  int64_t top = 0;          // The line of the header, or else of the first row. 0 if there is none.
  int64_t data_offset = 0;  // Where the rows under the titles and the header start.
  std::vector<int64_t> titles = {};  // Their lines.

  // The columns between the empty margins.
  size_t left = 0;
  size_t right = 0;
  std::vector<std::string> headings = {};  // `right` of them, or none if there is no header.
  bool spaced = false;                     // Whether the header has a space after each delimiter.

  // Whether the first row, which is taken for data, could also be the numbers of the columns.
  bool may_be_numbered = false;

  // Whether the header could also be the first of some sentences.
  bool may_be_prose = false;
};

// A header is a row that has one of the names. In a table of numbers, a row of words is one too.
// Throws if the first row is as likely to be a header as data.
TableFrame FindTable(const ReadAt& text, const TableClues& clues);

// The number of cells up to the last that is not empty.
size_t Extent(const CsvRow& row);

// Whether `row` starts as a comment does, and not as a spreadsheet's error such as #DIV/0!.
bool LooksLikeComment(const CsvRow& row);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TABLE_FRAME_H_

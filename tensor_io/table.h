// The one reader of CSV, TSV and plain text, for every command.

#ifndef RUNNEL_TENSOR_IO_TABLE_H_
#define RUNNEL_TENSOR_IO_TABLE_H_

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/model_info.h"
#include "runnel/tensor.h"
#include "tensor_io/table_frame.h"

namespace runnel::io {

// The rows of a table, for a model's inputs. It holds only where each row starts, and reads them in
// any order. Thread-safe.
//
// The header gives columns to the inputs by name (headings.h), and one input that it does not name
// takes the columns left over. Titles, comments, empty rows, empty margins and pandas' index are
// left out. An input of strings takes each line whole, unless `extension` is ".csv" or ".tsv" or a
// header names it among other columns.
class Table {
 public:
  // Reads all of `text`, which is UTF-8, once. The columns headed `keep` are not left over.
  Table(ReadAt text, std::string_view extension, std::vector<TensorInfo> inputs,
        const std::vector<std::string>& keep = {});

  int64_t rows() const { return std::ssize(starts_) - 1; }
  int64_t columns(size_t input) const { return std::ssize(columns_[input]); }

  // Whether its one row is all of its one input, which takes a single value for each sample.
  bool is_vector() const;

  // What was taken for what, and what was left out, wherever the file does not say so itself.
  const std::vector<std::string>& notes() const { return notes_; }

  // Stores `row` as entry `place` of `tensors`, which have columns() elements an entry, and each
  // input's type. An error does not name the line.
  void Read(int64_t row, std::span<Tensor> tensors, int64_t place) const;

  // The cells of `row` under the headings in `keep`, as scalar strings.
  std::vector<Tensor> Kept(int64_t row) const;

  // Reads all the text before it.
  int64_t LineOf(int64_t row) const;

 private:
  void AssignColumns(const std::vector<std::string>& keep);
  std::vector<size_t> LeftOver() const;
  std::string Describe(std::span<const size_t> columns) const;
  void IndexRows();
  void CheckWidths() const;
  void NoteTotals();
  bool Fits(const CsvRow& row) const;
  CsvRow RowAt(int64_t row) const;

  ReadAt text_;
  std::vector<TensorInfo> inputs_;
  TableFrame frame_;
  std::vector<std::vector<size_t>> columns_;  // Of each input.
  std::vector<size_t> kept_;
  std::deque<int64_t> starts_;  // And where the last row ends. A deque grows with no second copy.
  std::vector<std::string> notes_;
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TABLE_H_

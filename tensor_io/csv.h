// Tensors as tables of delimited text.

#ifndef RUNNEL_TENSOR_IO_CSV_H_
#define RUNNEL_TENSOR_IO_CSV_H_

#include <string>
#include <string_view>

#include "runnel/model_info.h"
#include "runnel/tensor.h"

namespace runnel::io {

// A table for `input`, with a row for each entry of its first dimension.
//
// For numbers, the delimiter and the decimal mark are found from the text, and titles, headers,
// comments, empty rows and pandas' index are left out. Strings are told from a header only by the
// input's name, and have no delimiter unless `extension` is ".csv" or ".tsv". An input that takes
// one value a row takes the column with its name, if there is one.
Tensor DecodeCsv(std::string_view text, std::string_view extension, const TensorInfo& input);

// A row for each entry of the first dimension. Strings are quoted, and one that a spreadsheet would
// run as a formula gets an apostrophe in front.
std::string EncodeCsv(const Tensor& tensor, char delimiter);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_CSV_H_

// Tensors as tables of delimited text.

#ifndef RUNNEL_TENSOR_IO_CSV_H_
#define RUNNEL_TENSOR_IO_CSV_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/model_info.h"
#include "runnel/tensor.h"
#include "tensor_io/read_options.h"

namespace runnel::io {

// All of a Table (table.h), as a tensor for each of `inputs` whose first dimension is the rows.
std::vector<Tensor> DecodeCsv(std::string_view text, std::string_view extension,
                              const std::vector<TensorInfo>& inputs,
                              const ReadOptions& options = {});

// The shape like `declared`, of which one size may be -1, that a row of `count` values fills.
std::optional<std::vector<int64_t>> Unflatten(int64_t count, std::span<const int64_t> declared);

// A row for each entry of the first dimension. Strings are quoted, and one that a spreadsheet would
// run as a formula gets an apostrophe in front.
std::string EncodeCsv(const Tensor& tensor, char delimiter);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_CSV_H_

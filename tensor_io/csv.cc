#include "tensor_io/csv.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"
#include "tensor_io/table.h"

namespace runnel::io {
namespace {

// A single row or column may be a vector, and a row may be a flattened image.
std::vector<int64_t> ShapeFor(int64_t rows, int64_t columns, const TensorInfo& input) {
  if (!input.shape) return {rows, columns};
  const std::vector<int64_t>& shape = *input.shape;
  if (shape.empty() && rows * columns == 1) return {};
  if (shape.size() == 1 && (rows == 1 || columns == 1)) return {rows * columns};
  if (shape.size() <= 2) return {rows, columns};
  std::optional<std::vector<int64_t>> sample = Unflatten(columns, std::span(shape).subspan(1));
  if (!sample) return {rows, columns};
  sample->insert(sample->begin(), rows);
  return *sample;
}

}  // namespace

std::vector<Tensor> DecodeCsv(std::string_view text, std::string_view extension,
                              const std::vector<TensorInfo>& inputs, const ReadOptions& options) {
  const Table table(InMemory(text), extension, inputs);
  if (table.rows() == 0) Refuse("there is no row of data");
  std::ranges::for_each(table.notes(), options.note);
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    tensors.emplace_back(inputs[i].dtype, ShapeFor(table.rows(), table.columns(i), inputs[i]));
  for (int64_t row = 0; row < table.rows(); ++row) {
    try {
      table.Read(row, tensors, row);
    } catch (const Error& error) {
      Refuse("line ", table.LineOf(row), ": ", error.what());
    }
  }
  return tensors;
}

std::optional<std::vector<int64_t>> Unflatten(int64_t count, std::span<const int64_t> declared) {
  std::vector<int64_t> shape(declared.begin(), declared.end());
  const int64_t open = std::ranges::count(shape, -1);
  double known = 1;
  for (const int64_t size : shape) known *= static_cast<double>(size < 0 ? 1 : size);
  const auto rest =
      static_cast<int64_t>(open > 0 && known > 0 ? static_cast<double>(count) / known : 1);
  if (open > 1 || known * static_cast<double>(rest) != static_cast<double>(count))
    return std::nullopt;
  std::ranges::replace(shape, -1, rest);
  return shape;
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

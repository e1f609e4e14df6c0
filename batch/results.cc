#include "batch/results.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "tensor_io/csv.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/json.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

DType ArrayType(DType dtype) { return dtype == DType::kBFloat16 ? DType::kFloat32 : dtype; }

// All of `tensor` as cells of one row, with a delimiter after the last too.
std::string Cells(const Tensor& tensor, char delimiter) {
  const auto size = static_cast<int64_t>(tensor.size());
  std::string cells = io::EncodeCsv(
      Tensor::Borrow(tensor.dtype(), {1, size}, tensor.data(), tensor.bytes()), delimiter);
  if (!cells.empty()) cells.back() = delimiter;
  return cells;
}

}  // namespace

bool ResultFile::IsArray(const std::filesystem::path& path) {
  return io::Extension(path) == ".npy";
}

void ResultFile::Check(const std::filesystem::path& path, std::span<const Column> columns) {
  if (IsArray(path) && columns.size() != 1)
    io::Refuse(path.string(), " can hold one output; fetch each as NAME=FILE");
  if (io::Extension(path) == ".json" || io::Extension(path) == ".npz") {
    io::Refuse(path.string(),
               " cannot be written a sample at a time; use .npy, .csv, .tsv or .jsonl");
  }
}

ResultFile::ResultFile(const std::filesystem::path& path, std::vector<Column> columns)
    : columns_(std::move(columns)),
      array_(IsArray(path)),
      delimiter_(io::Extension(path) == ".csv"   ? ','
                 : io::Extension(path) == ".tsv" ? '\t'
                                                 : '\0') {
  if (!path.empty()) file_.emplace(path, DataFile::kCreate);
  if (array_) file_->Write(0, ArrayHeader());
}

std::string ResultFile::ArrayHeader() const {
  std::vector<int64_t> shape = {count_};
  if (first_.empty()) return io::EncodeNpyHeader(DType::kFloat32, shape);
  const Tensor& row = first_[columns_[0].output];
  shape.insert(shape.end(), row.shape().begin(), row.shape().end());
  return io::EncodeNpyHeader(ArrayType(row.dtype()), shape);
}

void ResultFile::CheckShapes(const Sample& result) const {
  for (const auto& [name, output] : columns_) {
    if (std::ranges::equal(result[output].shape(), first_[output].shape())) continue;
    io::Refuse("\"", name, "\" is ", io::TypeText(first_[output]), " for one sample and ",
               io::TypeText(result[output]), " for another; write it to a .jsonl file");
  }
}

void ResultFile::EncodeJson(const Sample& result, std::string& text) const {
  char before = '{';
  for (const auto& [name, output] : columns_) {
    text += std::exchange(before, ',');
    absl::StrAppend(&text, io::JsonString(name), ":", io::EncodeJson(result[output]));
    text.pop_back();  // Its line end.
  }
  text += "}\n";
}

void ResultFile::EncodeTable(const Sample& result, std::string& text) const {
  CheckShapes(result);
  std::string line;
  for (const Column& column : columns_) line += Cells(result[column.output], delimiter_);
  if (!line.empty()) line.pop_back();
  absl::StrAppend(&text, line, "\n");
}

void ResultFile::EncodeArray(const Sample& result, std::string& bytes) const {
  CheckShapes(result);
  const Tensor& row = result[columns_[0].output];
  if (row.dtype() == DType::kString)
    io::Refuse("\"", columns_[0].name, "\" is text; write it to a .jsonl or .csv file");
  const Tensor stored = io::Convert(row, ArrayType(row.dtype()));
  bytes.append(static_cast<const char*>(stored.data()), stored.bytes());
}

void ResultFile::Append(std::span<const Sample> results) {
  if (results.empty()) return;
  std::string bytes;
  const bool starts = first_.empty();
  if (starts) first_ = results[0];
  if (starts && delimiter_ != '\0') {
    for (const auto& [name, output] : columns_) {
      for (size_t i = 0, size = first_[output].size(); i < size; ++i) {
        bytes += Cells(Tensor::Scalar(size == 1 ? name : absl::StrCat(name, ".", i)), delimiter_);
      }
    }
    if (!bytes.empty()) bytes.back() = '\n';
  }
  const auto encode = array_               ? &ResultFile::EncodeArray
                      : delimiter_ != '\0' ? &ResultFile::EncodeTable
                                           : &ResultFile::EncodeJson;
  for (const Sample& result : results) (this->*encode)(result, bytes);
  if (!file_) {
    if (!(std::cout << bytes)) io::Refuse("cannot write to standard output");
    return;
  }
  // An array's header counts its rows only once they are there.
  if (starts && array_) file_->Write(0, ArrayHeader());
  file_->Write(file_->size(), bytes);
  count_ += std::ssize(results);
  if (array_) file_->Write(0, ArrayHeader());
}

}  // namespace runnel::batch

// Tensors in files of any of the formats, and in words on a command line.

#ifndef RUNNEL_TENSOR_IO_TENSOR_FILE_H_
#define RUNNEL_TENSOR_IO_TENSOR_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "runnel/model_info.h"
#include "runnel/tensor.h"

namespace runnel::io {

// Whether `path` ends as the name of a tensor's file does.
bool HasTensorExtension(const std::filesystem::path& path);

// The tensor for `input` in a .npy, .npz, JSON or delimited file, told by its content, and
// converted to `input`'s type if that is known. Errors name the path.
Tensor ReadTensor(const std::filesystem::path& path, const TensorInfo& input);

// The tensor for `input` that `word` gives: "@FILE" for a file's bytes as one string, the name of a
// file for ReadTensor(), JSON, numbers with commas between, or a string.
Tensor TensorFromWord(const std::string& word, const TensorInfo& input);

// The content for a file called `path`: CSV, TSV or JSON by its extension, and else .npy.
std::string EncodeTensor(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TENSOR_FILE_H_

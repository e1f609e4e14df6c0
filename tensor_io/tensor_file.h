// Tensors in files of any of the formats, and in words on a command line.

#ifndef RUNNEL_TENSOR_IO_TENSOR_FILE_H_
#define RUNNEL_TENSOR_IO_TENSOR_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/model_info.h"
#include "runnel/tensor.h"
#include "tensor_io/read_options.h"

namespace runnel::io {

// Whether `path` ends as the name of a tensor's file does.
bool HasTensorExtension(const std::filesystem::path& path);

// Whether a text that starts with `head` is JSON, and not a table.
bool IsJson(std::string_view head, std::string_view extension,
            const std::vector<TensorInfo>& inputs);

// Throws if a file that starts with `head` is packed or a stand-in, and says what to do.
void RefuseWrapped(std::string_view head);

// A tensor for each of `inputs` in a .npy, .npz, JSON, delimited or image file, told by its
// content, and converted to the input's type if that is known. Errors and notes name the path.
std::vector<Tensor> ReadTensors(const std::filesystem::path& path,
                                const std::vector<TensorInfo>& inputs,
                                const ReadOptions& options = {});

// The tensors for `inputs` that `word` gives: "@FILE" for a file's bytes as one string, a path for
// ReadTensors(), JSON, numbers with commas between, or a string.
std::vector<Tensor> TensorsFromWord(const std::string& word, const std::vector<TensorInfo>& inputs,
                                    const ReadOptions& options = {});

// The content for a file called `path`: CSV, TSV or JSON by its extension, and else .npy.
std::string EncodeTensor(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_TENSOR_FILE_H_

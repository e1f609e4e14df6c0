// Tensors as nested JSON arrays.

#ifndef RUNNEL_TENSOR_IO_JSON_H_
#define RUNNEL_TENSOR_IO_JSON_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/model_info.h"
#include "runnel/tensor.h"

namespace runnel::io {

// A tensor for each of `inputs`. An object, at any depth, stands for its member with the input's
// name, or else for TF Serving's "instances" or "inputs", or with one input for its only member.
// {"b64": ...} is a string in base 64. Python's NaN and Infinity are read, quoted or bare.
std::vector<Tensor> DecodeJson(std::string_view text, std::span<const TensorInfo> inputs);

// The member of an object that has each input's name.
std::vector<Tensor> DecodeJsonMembers(std::string_view text, std::span<const TensorInfo> inputs);

// The member with each name, which is no array or object, as a scalar string.
std::vector<Tensor> JsonMembersAsText(std::string_view text, std::span<const std::string> names);

// Always valid JSON: NaN and infinities are quoted, and strings that are not UTF-8 are in base 64.
std::string EncodeJson(const Tensor& tensor);

// `text` as a JSON string, with U+FFFD for any bytes that are not UTF-8.
std::string JsonString(std::string_view text);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_JSON_H_

// NumPy's .npy format.

#ifndef RUNNEL_TENSOR_IO_NPY_H_
#define RUNNEL_TENSOR_IO_NPY_H_

#include <string>
#include <string_view>

#include "runnel/tensor.h"

namespace runnel::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Any version, byte order and memory order. Strings lose their trailing NUL bytes, and Unicode ones
// become UTF-8.
Tensor DecodeNpy(std::string_view bytes);

// NumPy has no bfloat16, which is written as float32, and no quantized types.
std::string EncodeNpy(const Tensor& tensor);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_NPY_H_

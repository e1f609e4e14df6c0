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

// ---- The parts of a file, for those who read or write it a row at a time

struct NpyHeader {
  DType dtype = DType::kString;
  bool unicode = false;
  size_t item_bytes = 0;
  size_t swap_bytes = 1;  // The size of the units whose bytes are reversed.
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

// Leaves `bytes` at the data.
NpyHeader ConsumeNpyHeader(std::string_view& bytes);
Tensor DecodeNpyData(const NpyHeader& header, std::string_view bytes);

// Its length does not depend on shape[0].
std::string EncodeNpyHeader(DType dtype, std::span<const int64_t> shape, size_t string_bytes = 1);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_NPY_H_

// A tensor as people read it in a terminal.

#ifndef RUNNEL_TENSOR_IO_SUMMARY_H_
#define RUNNEL_TENSOR_IO_SUMMARY_H_

#include <string>

#include "runnel/tensor.h"

namespace runnel::io {

// The type, and the elements in nested brackets. Only the edges of a large tensor are shown, with
// its range and mean.
std::string Summary(const Tensor& tensor);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_SUMMARY_H_

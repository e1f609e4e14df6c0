#ifndef RUNNEL_TENSOR_IO_DIFFERENCE_H_
#define RUNNEL_TENSOR_IO_DIFFERENCE_H_

#include <optional>
#include <string>

#include "runnel/tensor.h"

namespace runnel::io {

// How `actual` differs from `expected`, if it does: in type, in shape, or in how many elements,
// with the worst of them. Floating elements agree if |actual - expected| <= atol + rtol *
// |expected|, or both are NaN. Others must be equal.
std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected, double rtol,
                                      double atol);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_DIFFERENCE_H_

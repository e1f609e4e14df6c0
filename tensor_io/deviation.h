#ifndef RUNNEL_TENSOR_IO_DEVIATION_H_
#define RUNNEL_TENSOR_IO_DEVIATION_H_

#include <cstdint>
#include <optional>

#include "runnel/tensor.h"

namespace runnel::io {

// How far one output lies from its reference, over any number of Runs.
class Deviation {
 public:
  // The two have one type.
  void Add(const Tensor& actual, const Tensor& reference);

  // The norm of the difference over the norm of the reference, for floating types. It is infinite
  // if a shape differed, or only one of two elements was finite.
  std::optional<double> relative_error() const;

  // The share of the rows whose largest element is in the same place, for real floating tensors of
  // rank 2 or more. For integers, bools and strings, the share of the elements that are equal. If
  // the shapes of a Run differ, none of its rows or elements agree.
  std::optional<double> agreement() const;

 private:
  void AddErrors(const Tensor& actual, const Tensor& reference);

  bool floating_ = false;
  long double squared_error_ = 0;
  long double squared_norm_ = 0;
  int64_t compared_ = 0;
  int64_t agreed_ = 0;
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_DEVIATION_H_

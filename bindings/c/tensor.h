#ifndef RUNNEL_BINDINGS_C_TENSOR_H_
#define RUNNEL_BINDINGS_C_TENSOR_H_

#include <memory>

#include "bindings/c/status.h"

struct TF_Tensor {
  runnel::DType dtype;
  runnel::internal::Shape shape;
  std::shared_ptr<void> data;
  size_t bytes;
};

namespace runnel::capi {

// It borrows the elements where it can.
Tensor ToTensor(const TF_Tensor* tensor);

// The result's elements are shared with nothing in Runnel, since the caller may write to them.
TF_Tensor FromTensor(Tensor tensor);

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_TENSOR_H_

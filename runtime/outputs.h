// How results get into the caller's tensors, with no allocation if those can be used again.

#ifndef RUNNEL_RUNTIME_OUTPUTS_H_
#define RUNNEL_RUNTIME_OUTPUTS_H_

#include <span>
#include <vector>

#include "core/value.h"
#include "runnel/tensor.h"

namespace runnel::internal {

// The Value of `output`, if a Run may overwrite or free it: no other Tensor shares it, and no input
// is it or borrows from it. Else null.
Value* Reusable(Tensor& output, std::span<const Tensor> inputs);

// Moves `results` into `outputs`.
void Deliver(std::span<Value> results, std::vector<Tensor>& outputs);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_OUTPUTS_H_

#ifndef RUNNEL_RUNTIME_IMPORT_CONSTANT_H_
#define RUNNEL_RUNTIME_IMPORT_CONSTANT_H_

#include "core/status.h"
#include "kernels/attr.h"
#include "kernels/tensor_type.h"

namespace runnel::internal {

// Makes the attribute "value" of a Const node HeldWeights, if it is large.
void HoldIfLarge(Attrs& attrs);

// The attribute "value" in either form. The type has no shape if there is no such tensor.
absl::StatusOr<Value> ConstantValue(const Attrs& attrs);
TensorType ConstantType(const Attrs& attrs);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_CONSTANT_H_

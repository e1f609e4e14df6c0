#ifndef RUNNEL_RUNTIME_CUSTOM_OP_H_
#define RUNNEL_RUNTIME_CUSTOM_OP_H_

#include <memory>

#include "kernels/registry.h"
#include "runnel/custom_op.h"

namespace runnel::internal {

// `custom` under the op contract.
absl::StatusOr<std::shared_ptr<const Op>> AdoptCustomOp(const CustomOp& custom);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_CUSTOM_OP_H_

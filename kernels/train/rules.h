// The optimizers, apart from how their variables are found and locked.

#ifndef RUNNEL_KERNELS_TRAIN_RULES_H_
#define RUNNEL_KERNELS_TRAIN_RULES_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/dtype.h"

namespace runnel::internal {

// One update of `count` elements of a variable and its slots, which do not overlap.
struct UpdateOperands {
  static constexpr int kMaxVariables = 4;
  static constexpr int kMaxScalars = 6;

  std::array<void*, kMaxVariables> variables;
  std::array<const void*, kMaxScalars> scalars;
  const void* gradient;
  int64_t count;
  bool option;
};

// An optimizer's arithmetic. Its ops take the variables, and then the scalars with the gradient
// among them. A sparse op's indices follow the gradient.
struct UpdateRule {
  using Function = void (*)(const UpdateOperands&);

  std::string_view name;  // What follows "Apply" in the names of its ops.
  int variables;
  int scalars;
  int gradient;             // Its position among the inputs.
  std::string_view option;  // A bool attribute, or empty.
  absl::StatusOr<Function> (*function)(DType);
};

// The rule of the op called `op`, or null if that is no Apply op.
const UpdateRule* RuleOf(std::string_view op);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TRAIN_RULES_H_

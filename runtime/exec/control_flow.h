// The ops that run other Plans.

#ifndef RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_
#define RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/exec/program.h"

namespace runnel::internal {

// The attribute "programs" of _While and _Case: their bodies, once a Program has taken them over.
struct Programs {
  static constexpr std::string_view kAttrType = "Programs";

  std::vector<std::shared_ptr<Program>> each;
};

// The Plans that a node with that attribute runs, if its inputs' types are known before a Run.
absl::StatusOr<std::vector<Program::PlanPtr>> NestedPlans(const Node& node);

// Runs `plan` on the call's inputs from `first_input` on, and supplies the call's outputs.
absl::Status RunNested(const Plan& plan, const Call& call, int first_input);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_

// The ops that run other Plans.

#ifndef RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_
#define RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_

#include <memory>
#include <vector>

#include "runtime/exec/program.h"

namespace runnel::internal {

// The attribute "programs" of these ops.
using Programs = std::vector<std::shared_ptr<Program>>;

// Its inputs are the carried values and then the invariant ones, and its outputs the carried ones.
// Its programs are the condition and the body, which both take all the inputs.
const Op& WhileOp();

// Its first input picks a program to run on the others: by truth (then, else) if the attribute
// "by_truth" is set, and otherwise by index, where the last program is the default.
const Op& CaseOp();

// Runs `plan` on the call's inputs from `first_input` on, and supplies the call's outputs.
absl::Status RunNested(const Plan& plan, const Call& call, int first_input);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_CONTROL_FLOW_H_

#ifndef RUNNEL_RUNTIME_EXEC_LATE_STEP_H_
#define RUNNEL_RUNTIME_EXEC_LATE_STEP_H_

#include <memory>
#include <vector>

#include "runtime/exec/plan.h"

namespace runnel::internal {

// A step whose op needs a shape or a value that only a Run has. The op's function is called then,
// and what it returned for the last few inputs is kept. It belongs to one Frame.
class LateStep {
 public:
  absl::Status Run(const Node& node, const Step& step, const Call& call, Value* slots,
                   Environment& environment);

 private:
  struct Entry {
    std::vector<TensorType> types;              // Of the inputs.
    std::vector<std::pair<int, Value>> values;  // The inputs that the function read.
    Preparation prepared;
    std::shared_ptr<const Plan> expansion;

    bool Fits(const Step& step, const Call& call, const Value* slots) const;
  };

  static absl::StatusOr<std::unique_ptr<Entry>> Prepare(const Node& node, const Step& step,
                                                        const Call& call, Environment& environment);

  std::vector<std::unique_ptr<Entry>> entries_;  // The last used first.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_LATE_STEP_H_

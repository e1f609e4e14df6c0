#include "runtime/lower/structure.h"

#include <algorithm>

namespace runnel::internal {
namespace {

constexpr StructuralOp kOps[] = {
    {"Case", Role::kCase, 1},
    {"Const", Role::kConst},
    {"ControlTrigger", Role::kNoOp},
    {"Enter", Role::kEnter, 1},
    {"Exit", Role::kExit, 1},
    {"HostConst", Role::kConst},
    {"Identity", Role::kPass, 1, true},
    {"IdentityN", Role::kPass},
    {"If", Role::kIf, 1},
    {"LoopCond", Role::kLoopCond, 1},
    {"Merge", Role::kMerge, 1},
    {"NextIteration", Role::kNextIteration, 1},
    {"NoOp", Role::kNoOp},
    {"PartitionedCall", Role::kCall},
    {"Placeholder", Role::kPlaceholder},
    {"PlaceholderV2", Role::kPlaceholder},
    {"PlaceholderWithDefault", Role::kPass, 1},
    {"PreventGradient", Role::kPass, 1},
    {"RefEnter", Role::kEnter, 1, true},
    {"RefExit", Role::kExit, 1},
    {"RefIdentity", Role::kPass, 1, true},
    {"RefMerge", Role::kMerge, 1},
    {"RefNextIteration", Role::kNextIteration, 1},
    {"RefSwitch", Role::kSwitch, 2, true},
    {"Snapshot", Role::kPass, 1},
    {"StatefulPartitionedCall", Role::kCall},
    {"StatelessCase", Role::kCase, 1},
    {"StatelessIf", Role::kIf, 1},
    {"StatelessWhile", Role::kWhile},
    {"StopGradient", Role::kPass, 1},
    {"Switch", Role::kSwitch, 2},
    {"While", Role::kWhile},
};
static_assert(std::ranges::is_sorted(kOps, {}, &StructuralOp::name));

}  // namespace

StructuralOp StructureOf(std::string_view op) {
  const auto* found = std::ranges::lower_bound(kOps, op, {}, &StructuralOp::name);
  return found != std::end(kOps) && found->name == op ? *found : StructuralOp();
}

std::span<const StructuralOp> StructuralOps() { return kOps; }

}  // namespace runnel::internal

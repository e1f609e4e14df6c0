#include "runtime/lower/structure.h"

#include <algorithm>

namespace runnel::internal {
namespace {

constexpr StructuralOp kOps[] = {
    {"Case", NodeRole::kCase, 1},
    {"Const", NodeRole::kConst},
    {"ControlTrigger", NodeRole::kNoOp},
    {"Enter", NodeRole::kEnter, 1},
    {"Exit", NodeRole::kExit, 1},
    {"HostConst", NodeRole::kConst},
    {"Identity", NodeRole::kPass, 1, true},
    {"IdentityN", NodeRole::kPass},
    {"If", NodeRole::kIf, 1},
    {"LoopCond", NodeRole::kLoopCond, 1},
    {"Merge", NodeRole::kMerge, 1},
    {"NextIteration", NodeRole::kNextIteration, 1},
    {"NoOp", NodeRole::kNoOp},
    {"PartitionedCall", NodeRole::kCall},
    {"Placeholder", NodeRole::kPlaceholder},
    {"PlaceholderV2", NodeRole::kPlaceholder},
    {"PlaceholderWithDefault", NodeRole::kPass, 1},
    {"PreventGradient", NodeRole::kPass, 1},
    {"RefEnter", NodeRole::kEnter, 1, true},
    {"RefExit", NodeRole::kExit, 1},
    {"RefIdentity", NodeRole::kPass, 1, true},
    {"RefMerge", NodeRole::kMerge, 1},
    {"RefNextIteration", NodeRole::kNextIteration, 1},
    {"RefSwitch", NodeRole::kSwitch, 2, true},
    {"Snapshot", NodeRole::kPass, 1},
    {"StatefulPartitionedCall", NodeRole::kCall},
    {"StatelessCase", NodeRole::kCase, 1},
    {"StatelessIf", NodeRole::kIf, 1},
    {"StatelessWhile", NodeRole::kWhile},
    {"StopGradient", NodeRole::kPass, 1},
    {"Switch", NodeRole::kSwitch, 2},
    {"While", NodeRole::kWhile},
    {"XlaCallModule", NodeRole::kCall},
};
static_assert(std::ranges::is_sorted(kOps, {}, &StructuralOp::name));

}  // namespace

StructuralOp StructureOf(std::string_view op) {
  const auto* found = std::ranges::lower_bound(kOps, op, {}, &StructuralOp::name);
  return found != std::end(kOps) && found->name == op ? *found : StructuralOp();
}

std::span<const StructuralOp> StructuralOps() { return kOps; }

}  // namespace runnel::internal

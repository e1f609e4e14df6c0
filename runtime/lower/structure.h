// The ops that say how a graph is put together. Lowering resolves them, so they have no kernels.

#ifndef RUNNEL_RUNTIME_LOWER_STRUCTURE_H_
#define RUNNEL_RUNTIME_LOWER_STRUCTURE_H_

#include <span>
#include <string_view>

namespace runnel::internal {

enum class NodeRole {
  kNone,  // Any other op.
  kConst,
  kPlaceholder,
  kNoOp,
  kPass,  // Its outputs are its inputs.
  kCall,
  kIf,
  kCase,
  kWhile,
  kSwitch,
  kMerge,
  kEnter,
  kExit,
  kNextIteration,
  kLoopCond,
};

struct StructuralOp {
  std::string_view name;
  NodeRole role = NodeRole::kNone;
  int min_inputs = 0;
  bool keeps_refs = false;  // A reference variable passes through without being read.
};

// With kNone for an op that is not one of them.
StructuralOp StructureOf(std::string_view op);

std::span<const StructuralOp> StructuralOps();

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_STRUCTURE_H_

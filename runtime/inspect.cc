#include "runtime/inspect.h"

#include <algorithm>

#include "kernels/state/variable.h"
#include "runtime/import/constant.h"
#include "runtime/shape_trials.h"

namespace runnel::internal {
namespace {

void Count(std::span<const ModelNode> nodes, ModelInfo& info) {
  for (const ModelNode& node : nodes) {
    ++info.op_counts[node.op];
    const TensorType type = ConstantType(node.attrs);
    if (type.shape && !IsBoxed(type.dtype))
      info.weight_bytes += type.shape->size() * SizeOf(type.dtype);
  }
}

}  // namespace

absl::StatusOr<ModelInfo> Inspect(SessionState& session) {
  const Model& model = session.catalog().scope().model();
  ModelInfo info{.signatures = model.signatures};
  if (info.signatures.empty()) {
    ASSIGN_OR_RETURN(info.signatures.emplace_back(), session.catalog().FindSignature(""));
  }
  for (Signature& signature : info.signatures) {
    for (TensorInfo& output : signature.outputs) {
      if (output.shape || output.dtype == DType::kInvalid) continue;
      if (const PartialShape shape = PlannedShape(session, signature.inputs, output.tensor)) {
        output.shape.emplace(shape->begin(), shape->end());
      }
    }
  }

  Count(model.nodes, info);
  for (const auto& [name, function] : model.functions) Count(function.nodes, info);
  for (const auto& [op, count] : info.op_counts) {
    if (!IsSupported(model, op)) info.unsupported_ops.push_back(op);
  }
  for (const auto& [name, object] : session.environment().resources.All()) {
    const auto* variable = dynamic_cast<const Variable*>(object.get());
    if (variable != nullptr) info.weight_bytes += variable->Read().value_or(Value()).bytes();
  }
  return info;
}

}  // namespace runnel::internal

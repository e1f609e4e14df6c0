#include "runtime/inspect.h"

#include <algorithm>
#include <set>

#include "kernels/state/variable.h"
#include "runtime/import/constant.h"
#include "runtime/lower/lower.h"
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

// Whether all that the signature needs is known, and fits together.
absl::Status Check(const Catalog& catalog, const Signature& signature) {
  Selection selection;
  for (const TensorInfo& input : signature.inputs) {
    ASSIGN_OR_RETURN(const Edge edge, catalog.scope().Resolve(input.tensor));
    if (input.dtype == DType::kInvalid) return absl::OkStatus();  // Only a Run will tell.
    selection.feeds.push_back({edge, input.dtype});
  }
  for (const TensorInfo& output : signature.outputs) {
    ASSIGN_OR_RETURN(selection.fetches.emplace_back(), catalog.scope().Resolve(output.tensor));
  }
  return Lower(catalog.scope(), selection).status();
}

}  // namespace

absl::StatusOr<ModelInfo> Inspect(SessionState& session, const absl::Status& defect) {
  const Model& model = session.catalog().scope().model();
  ModelInfo info{.signatures = model.signatures, .functions = model.callables};
  if (info.signatures.empty()) info.signatures.push_back(session.catalog().Guess());
  for (const auto* list : {&info.signatures, &info.functions}) {
    for (const Signature& signature : *list) {
      absl::Status status = Check(session.catalog(), signature);
      status.Update(defect);
      if (!status.ok()) info.obstacles[signature.name] = status.message();
    }
  }
  for (Signature& signature : info.signatures) {
    for (TensorInfo& output : signature.outputs) {
      if (output.shape || output.dtype == DType::kInvalid) continue;
      output.shape = PublicSizes(PlannedShape(session, signature.inputs, output.tensor));
    }
  }

  Count(std::span(model.nodes).first(model.nodes.size() - model.added_nodes), info);
  std::set<std::string> unsupported;
  for (const auto& [name, function] : model.functions) {
    if (!function.translated) Count(function.nodes, info);
    for (const ModelNode& node : function.nodes) {
      if (function.translated && !IsSupported(model, node.op)) unsupported.insert(node.op);
    }
  }
  for (const auto& [op, count] : info.op_counts) {
    if (!IsSupported(model, op)) unsupported.insert(op);
  }
  info.unsupported_ops.assign(unsupported.begin(), unsupported.end());
  info.op_counts.insert(model.module_ops.begin(), model.module_ops.end());
  for (const auto& [name, object] : session.environment().resources.All()) {
    const auto* variable = dynamic_cast<const Variable*>(object.get());
    if (variable != nullptr) info.weight_bytes += variable->Read().value_or(Value()).bytes();
  }
  return info;
}

}  // namespace runnel::internal

#include "runtime/inspect.h"

#include <algorithm>

#include "kernels/state/variable.h"
#include "runtime/endpoint.h"

namespace runnel::internal {
namespace {

// Sizes to try for unknown dimensions. Those after the first may be an image's, which has to
// survive a network's strides.
struct Trial {
  int64_t first;
  int64_t others;
};
constexpr Trial kTrials[] = {{2, 128}, {3, 192}};

std::vector<TensorType> TrialTypes(std::span<const TensorInfo> inputs, Trial trial) {
  std::vector<TensorType> types;
  for (const TensorInfo& input : inputs) {
    TensorType& type = types.emplace_back(TensorType{input.dtype});
    if (!input.shape) continue;
    Shape shape(*input.shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? trial.first : trial.others;
    }
    if (CheckShape(input.dtype, shape).ok()) type.shape = std::move(shape);
  }
  return types;
}

// Plans for two sizes of the unknown dimensions. One of the output that differs is unknown too.
absl::Status InferShape(SessionState& session, const Signature& signature, TensorInfo& output) {
  CallSpec spec{.fetches = {output.tensor}};
  for (const TensorInfo& input : signature.inputs) spec.feeds.push_back(input.tensor);
  ASSIGN_OR_RETURN(const auto endpoint, Endpoint::Make(session, spec, Endpoint::Caller::kModel));
  ASSIGN_OR_RETURN(const auto first,
                   endpoint->OutputTypes(TrialTypes(signature.inputs, kTrials[0])));
  ASSIGN_OR_RETURN(const auto second,
                   endpoint->OutputTypes(TrialTypes(signature.inputs, kTrials[1])));
  const std::optional<Shape>& a = first[0].shape;
  const std::optional<Shape>& b = second[0].shape;
  if (!a || !b || a->rank() != b->rank()) return absl::OkStatus();
  output.shape.emplace();
  for (int axis = 0; axis < a->rank(); ++axis)
    output.shape->push_back((*a)[axis] == (*b)[axis] ? (*a)[axis] : -1);
  return absl::OkStatus();
}

void Count(std::span<const ModelNode> nodes, ModelInfo& info) {
  for (const ModelNode& node : nodes) {
    ++info.op_counts[node.op];
    const Attr* value = node.attrs.Find("value");
    if (value != nullptr && !value->tensors.empty() && !IsBoxed(value->tensors[0].dtype())) {
      info.weight_bytes += value->tensors[0].bytes();
    }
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
      InferShape(session, signature, output).IgnoreError();  // The shape stays unknown.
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

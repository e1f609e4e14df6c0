#include "runtime/shape_trials.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "kernels/state/variable.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/import/constant.h"

namespace runnel::internal {
namespace {

// The sizes to try for unknown dimensions after the first. They may be an image's, which has to
// survive a network's strides, or else have to match some weights.
std::vector<int64_t> TrialSizes(const Model& model, std::span<const TensorInfo> inputs) {
  constexpr size_t kMaxSizes = 12;
  std::vector<int64_t> sizes = {128, 192};
  const auto open = [](const TensorInfo& input) {
    return input.shape && !input.shape->empty() &&
           std::count(input.shape->begin() + 1, input.shape->end(), -1) > 0;
  };
  if (std::ranges::none_of(inputs, open)) return {sizes[0]};
  const auto add = [&](const Shape& shape) {
    for (const int64_t size : shape) {
      if (size > 0 && sizes.size() < kMaxSizes && std::ranges::count(sizes, size) == 0)
        sizes.push_back(size);
    }
  };
  for (const ModelNode& node : model.nodes) {
    const TensorType constant = ConstantType(node.attrs);
    const Attr* shape = node.attrs.Find("shape");
    if (constant.dtype == DType::kFloat32) add(*constant.shape);
    if (IsVariable(node) && shape != nullptr && !shape->shapes.empty())
      add(shape->shapes[0].value_or(Shape()));
  }
  return sizes;
}

std::vector<TensorType> TrialTypes(std::span<const TensorInfo> inputs, int64_t first,
                                   int64_t others) {
  std::vector<TensorType> types;
  for (const TensorInfo& input : inputs) {
    TensorType& type = types.emplace_back(TensorType{input.dtype});
    if (!input.shape) continue;
    Shape shape(*input.shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? first : others;
    }
    if (CheckShape(input.dtype, shape).ok()) type.shape = std::move(shape);
  }
  return types;
}

std::shared_ptr<Endpoint> EndpointFor(SessionState& session, std::span<const TensorInfo> inputs,
                                      const std::string& tensor) {
  CallSpec spec{.fetches = {tensor}};
  for (const TensorInfo& input : inputs) spec.feeds.push_back(input.tensor);
  return Endpoint::Make(session, spec, Endpoint::Caller::kModel).value_or(nullptr);
}

}  // namespace

PartialShape PlannedShape(SessionState& session, std::span<const TensorInfo> inputs,
                          const std::string& tensor) {
  const std::shared_ptr<Endpoint> endpoint = EndpointFor(session, inputs, tensor);
  if (endpoint == nullptr) return std::nullopt;
  std::vector<TensorType> declared;
  for (const TensorInfo& input : inputs)
    declared.push_back(TensorType::Of(input.dtype, FromPublicSizes(input.shape)));
  if (const auto types = endpoint->OutputTypes(declared); types.ok() && (*types)[0].sizes())
    return (*types)[0].sizes();

  std::vector<int64_t> sizes = TrialSizes(session.model(), inputs);
  std::vector<Shape> found;
  for (size_t i = 0; i < sizes.size() && found.size() < 2; ++i) {
    const auto types = endpoint->OutputTypes(TrialTypes(inputs, 2 + std::ssize(found), sizes[i]));
    if (!types.ok() || !(*types)[0].sizes()) continue;
    found.push_back(*(*types)[0].sizes());
    sizes.push_back(sizes[i]);  // If no other size fits, this one serves twice.
  }
  if (found.size() < 2 || found[0].rank() != found[1].rank()) return std::nullopt;
  for (int axis = 0; axis < found[0].rank(); ++axis) {
    if (found[0][axis] != found[1][axis]) found[0][axis] = -1;
  }
  return found[0];
}

PartialShape RankFromRun(SessionState& session, std::span<const TensorInfo> inputs,
                         const std::string& tensor) {
  constexpr auto kPatience = std::chrono::seconds(10);
  const std::shared_ptr<Endpoint> endpoint = EndpointFor(session, inputs, tensor);
  if (endpoint == nullptr) return std::nullopt;
  for (const auto& [name, object] : session.environment().resources.All()) {
    auto* variable = dynamic_cast<Variable*>(object.get());
    if (variable == nullptr || !IsFullyKnown(variable->declared_shape())) continue;
    const auto zeros = Value::Zeros(variable->dtype(), *variable->declared_shape(),
                                    session.environment().allocator);
    if (zeros.ok()) variable->Assign(*zeros).IgnoreError();
  }
  ++session.writes();
  for (const int64_t size : TrialSizes(session.model(), inputs)) {
    std::vector<Tensor> feeds;
    for (const TensorType& type : TrialTypes(inputs, 2, size)) {
      if (!type.shape) return std::nullopt;
      feeds.push_back(
          TensorAccess::Wrap(Value::Zeros(type.dtype, *type.shape, session.environment().allocator)
                                 .value_or(Value())));
    }
    std::vector<Tensor> outputs;
    const absl::Status status = endpoint->Run(feeds, outputs, {.timeout = kPatience});
    if (status.ok()) return Shape(Dims(outputs[0].shape().size(), -1));
    if (absl::IsDeadlineExceeded(status)) break;
  }
  return std::nullopt;
}

}  // namespace runnel::internal

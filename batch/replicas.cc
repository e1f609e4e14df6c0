#include "batch/replicas.h"

#include <utility>
#include <vector>

#include "kernels/state/variable.h"
#include "runtime/boundary.h"

namespace runnel::batch {

using internal::Invalid;
using internal::SessionState;
using internal::TensorAccess;
using internal::Unwrap;
using internal::Value;
using internal::Variable;

void Replicas::Broadcast(SessionState& session) const {
  for (const auto& [name, object] : session.environment().resources.All()) {
    auto* variable = dynamic_cast<Variable*>(object.get());
    const absl::StatusOr<Value> value = variable != nullptr ? variable->Read() : Invalid();
    if (!value.ok() || value->dtype() == DType::kVariant) continue;
    std::vector<Tensor> own(peers_.rank() == 0 ? 1 : 0, TensorAccess::Wrap(*value));
    const Tensor first = peers_.Gather(std::move(own))[0][0];
    if (peers_.rank() != 0) Unwrap(variable->Assign(*TensorAccess::Get(first)));
  }
  ++session.writes();
}

std::vector<std::vector<Value>> Replicas::Gather(std::span<const Value> values) const {
  std::vector<Tensor> own;
  own.reserve(values.size());
  for (const Value& value : values) own.push_back(TensorAccess::Wrap(value));
  std::vector<std::vector<Value>> all;
  for (const std::vector<Tensor>& tensors : peers_.Gather(std::move(own))) {
    std::vector<Value>& part = all.emplace_back();
    for (const Tensor& tensor : tensors) part.push_back(*TensorAccess::Get(tensor));
  }
  return all;
}

}  // namespace runnel::batch

#include "batch/task.h"

#include <algorithm>
#include <utility>

#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/session_state.h"

namespace runnel::batch {

CallSpec Task::Spec(std::vector<std::string> fetches, std::vector<std::string> targets) const {
  CallSpec spec{.fetches = std::move(fetches), .targets = std::move(targets)};
  for (const TensorInfo& input : data.inputs()) spec.feeds.push_back(input.name);
  for (const auto& [name, tensor] : constants) spec.feeds.push_back(name);
  return spec;
}

std::vector<Tensor> Task::Inputs(std::span<const Sample> samples,
                                 std::span<const int64_t> chosen) const {
  std::vector<Tensor> inputs = Stack(samples, chosen);
  for (const auto& [name, tensor] : constants) inputs.push_back(tensor);
  return inputs;
}

std::vector<TensorInfo> Task::Missing(std::vector<std::string> fetches,
                                      std::vector<std::string> targets) const {
  using internal::Endpoint;
  CallSpec spec = Spec(std::move(fetches), std::move(targets));
  std::vector<std::string> given;
  given.reserve(spec.feeds.size());
  for (const std::string& name : spec.feeds) given.push_back(session.Describe(name).tensor);
  std::vector<TensorInfo> open;
  for (const TensorInfo& input : session.signature().inputs) {
    if (std::ranges::count(given, session.Describe(input.name).tensor) > 0) continue;
    open.push_back(input);
    spec.feeds.push_back(input.name);
  }
  std::vector<TensorInfo> missing;
  const auto look = [&](internal::Graph& graph) {
    for (size_t i = 0; i < open.size(); ++i) {
      if (!graph.inputs[given.size() + i]->readers.empty()) missing.push_back(open[i]);
    }
    return absl::OkStatus();
  };
  internal::Unwrap(
      Endpoint::Make(*internal::SessionAccess::Get(session), spec, Endpoint::Caller::kHost, look));
  return missing;
}

}  // namespace runnel::batch

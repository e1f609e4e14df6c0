#include "runtime/session_state.h"

#include <algorithm>
#include <tuple>

#include "runtime/endpoint.h"

namespace runnel::internal {
namespace {

constexpr size_t kMaxEndpoints = 32;

auto Fields(const CallSpec& spec) {
  return std::tie(spec.feeds, spec.fetches, spec.targets, spec.signature);
}

}  // namespace

absl::StatusOr<std::shared_ptr<SessionState>> SessionState::Open(
    Model model, std::shared_ptr<RuntimeState> runtime, const SessionOptions& options) {
  auto state = std::make_shared<SessionState>();
  state->runtime_ = std::move(runtime);
  state->model_ = std::move(model);
  ASSIGN_OR_RETURN(state->catalog_, Catalog::Make(state->model_, options.signature));
  Environment& environment = state->environment_;
  environment.pool = &state->runtime_->pool;
  environment.allocator = state->runtime_->blocks.get();
  environment.optimize = options.optimize;
  if (!state->model_.folder.empty()) environment.files.Allow(state->model_.folder / "");
  for (const StartupRun& run : state->model_.startup) RETURN_IF_ERROR(state->Start(run));
  return state;
}

absl::Status SessionState::Start(const StartupRun& run) {
  CallSpec spec{.targets = run.targets};
  std::vector<Tensor> paths;
  for (const auto& [tensor, path] : run.path_feeds) {
    spec.feeds.push_back(tensor);
    paths.push_back(Tensor::Scalar(path));
  }
  ASSIGN_OR_RETURN(const auto endpoint, Endpoint::Make(*this, spec, Endpoint::Caller::kModel));
  std::vector<Tensor> outputs;
  return endpoint->Run(paths, outputs, {});
}

absl::StatusOr<std::shared_ptr<Endpoint>> SessionState::EndpointFor(const CallSpec& spec) {
  const auto find = [&]() -> std::shared_ptr<Endpoint> {
    const auto same = [&](const auto& entry) { return Fields(entry.first) == Fields(spec); };
    const auto found = std::ranges::find_if(endpoints_, same);
    if (found == endpoints_.end()) return nullptr;
    endpoints_.splice(endpoints_.begin(), endpoints_, found);
    return found->second;
  };
  if (const std::lock_guard lock(mutex_); auto endpoint = find()) return endpoint;
  ASSIGN_OR_RETURN(std::shared_ptr<Endpoint> made,
                   Endpoint::Make(*this, spec, Endpoint::Caller::kHost));
  const std::lock_guard lock(mutex_);
  if (auto endpoint = find()) return endpoint;
  endpoints_.emplace_front(spec, made);
  if (endpoints_.size() > kMaxEndpoints) endpoints_.pop_back();
  return made;
}

}  // namespace runnel::internal

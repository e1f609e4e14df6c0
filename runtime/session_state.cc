#include "runtime/session_state.h"

#include <algorithm>
#include <tuple>

#include "runtime/custom_op.h"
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
  auto shared = std::make_shared<Shared>();
  shared->runtime = std::move(runtime);
  Environment& environment = shared->environment;
  environment.pool = &shared->runtime->pool;
  environment.allocator = shared->runtime->blocks.get();
  environment.caches = &shared->runtime->blocks->caches();
  environment.files.system = model.files;
  environment.files.copies = options.copy_weights;
  environment.optimize = options.optimize;
  environment.one_dnn = options.one_dnn;
  environment.precision = options.precision;
  if (options.precision < Precision::kExact || options.precision > Precision::kInt8)
    return Invalid("there is no precision ", static_cast<int>(options.precision));
  if (options.precision > Precision::kFloat32 && !options.optimize)
    return Invalid("bfloat16 and int8 are optimizations; turn optimize on, or use float32");
  for (const CustomOp& op : options.custom_ops) {
    if (model.custom_ops.contains(op.name))
      return Invalid("two custom ops are called \"", op.name, "\"");
    ASSIGN_OR_RETURN(model.custom_ops[op.name], AdoptCustomOp(op));
  }
  return Open(std::move(model), std::move(shared), options);
}

absl::StatusOr<std::shared_ptr<SessionState>> SessionState::WithModel(Model model) const {
  return Open(std::move(model), shared_, {});
}

absl::StatusOr<std::shared_ptr<SessionState>> SessionState::Open(Model model,
                                                                 std::shared_ptr<Shared> shared,
                                                                 const SessionOptions& options) {
  auto state = std::make_shared<SessionState>();
  state->shared_ = std::move(shared);
  state->model_ = std::move(model);
  ASSIGN_OR_RETURN(state->catalog_, Catalog::Make(state->model_, options.signature));
  if (!state->model_.folder.empty()) state->environment().files.AllowFolder(state->model_.folder);
  RETURN_IF_ERROR(state->model_.defect);
  for (const StartupRun& run : state->model_.startup) {
    const absl::Status status = state->Run(run, options.startup);
    if (run.required || absl::IsCancelled(status) || absl::IsDeadlineExceeded(status))
      RETURN_IF_ERROR(status);
  }
  return state;
}

absl::Status SessionState::Run(const StartupRun& run, const RunOptions& options) {
  CallSpec spec{.targets = run.targets};
  std::vector<Tensor> paths;
  for (const auto& [tensor, path] : run.path_feeds) {
    spec.feeds.push_back(tensor);
    paths.push_back(Tensor::Scalar(path));
  }
  ASSIGN_OR_RETURN(const auto endpoint, Endpoint::Make(*this, spec, Endpoint::Caller::kModel));
  std::vector<Tensor> outputs;
  return endpoint->Run(paths, outputs, options);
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

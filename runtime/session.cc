#include <algorithm>
#include <set>

#include "core/cpu.h"
#include "runnel/runnel.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/inspect.h"
#include "runtime/lower/structure.h"
#include "runtime/save.h"
#include "runtime/session_state.h"

namespace runnel {

using internal::AtBoundary;
using internal::SessionState;
using internal::Unwrap;

namespace {

Runtime RuntimeFor(const SessionOptions& options) {
  return options.runtime ? *options.runtime : Runtime({.threads = options.threads});
}

}  // namespace

Session::Session(Runtime runtime, std::shared_ptr<SessionState> state)
    : runtime_(std::move(runtime)), state_(std::move(state)) {}

Session Session::Load(const std::filesystem::path& path, const SessionOptions& options) {
  return AtBoundary([&] {
    const Runtime runtime = RuntimeFor(options);
    internal::Model model = Unwrap(internal::ReadModel(path, options.tags));
    return Session(runtime, Unwrap(SessionState::Open(std::move(model), runtime.state_, options)));
  });
}

Session Session::FromGraphDef(std::string_view bytes, const SessionOptions& options) {
  return AtBoundary([&] {
    const Runtime runtime = RuntimeFor(options);
    internal::Model model = Unwrap(internal::ParseGraphDef(bytes));
    return Session(runtime, Unwrap(SessionState::Open(std::move(model), runtime.state_, options)));
  });
}

Session Session::FromFiles(std::map<std::string, std::string> files,
                           const SessionOptions& options) {
  return AtBoundary([&] {
    const Runtime runtime = RuntimeFor(options);
    internal::Model model = Unwrap(internal::ParseSavedModel(std::move(files), options.tags));
    return Session(runtime, Unwrap(SessionState::Open(std::move(model), runtime.state_, options)));
  });
}

std::vector<Tensor> Session::Run(const Feeds& feeds, const std::vector<std::string>& fetches,
                                 const std::vector<std::string>& targets,
                                 const RunOptions& options) const {
  return AtBoundary([&] {
    CallSpec spec{.fetches = fetches, .targets = targets};
    std::vector<Tensor> inputs;
    for (const auto& [name, tensor] : feeds) {
      spec.feeds.push_back(name);
      inputs.push_back(tensor);
    }
    std::vector<Tensor> outputs;
    Unwrap(Unwrap(state_->EndpointFor(spec))->Run(inputs, outputs, options));
    return outputs;
  });
}

Callable Session::Prepare(const CallSpec& spec) const {
  return AtBoundary([&] {
    struct Owners {
      std::shared_ptr<SessionState> session;
      std::shared_ptr<internal::Endpoint> endpoint;
    };
    const auto owners = std::make_shared<Owners>(Owners{state_, Unwrap(state_->EndpointFor(spec))});
    return Callable({owners, owners->endpoint.get()});
  });
}

Signature Session::signature() const {
  return AtBoundary([&] { return Unwrap(state_->catalog().FindSignature("")); });
}

TensorInfo Session::Describe(std::string_view name) const {
  return AtBoundary([&] {
    const internal::Catalog& catalog = state_->catalog();
    const internal::Edge edge = Unwrap(catalog.Resolve(name, "", internal::Catalog::Use::kFeed));
    return catalog.Describe(std::string(name), edge);
  });
}

ModelInfo Session::Inspect() const {
  return AtBoundary([&] { return Unwrap(internal::Inspect(*state_)); });
}

ModelInfo Session::InspectFile(const std::filesystem::path& path, const SessionOptions& options) {
  return AtBoundary([&] {
    internal::Model model = Unwrap(internal::ReadModel(path, options.tags));
    model.startup.clear();
    const absl::Status defect = std::exchange(model.defect, absl::OkStatus());
    const auto state =
        Unwrap(SessionState::Open(std::move(model), RuntimeFor(options).state_, options));
    return Unwrap(internal::Inspect(*state, defect));
  });
}

void Session::Save(const std::filesystem::path& folder) const {
  AtBoundary([&] { Unwrap(internal::Save(*state_, folder)); });
}

void Session::Restore(const std::filesystem::path& path) const {
  AtBoundary([&] { Unwrap(internal::Restore(*state_, Unwrap(internal::FindCheckpoint(path)))); });
}

Runtime Session::runtime() const { return runtime_; }

std::vector<std::string> SupportedOps() {
  std::set<std::string_view> names;
  for (const std::string_view name : internal::OpNames()) {
    if (!name.starts_with('_')) names.insert(name);
  }
  for (const internal::StructuralOp& op : internal::StructuralOps()) names.insert(op.name);
  return {names.begin(), names.end()};
}

std::string_view Version() { return "0.2.0"; }

std::string_view InstructionSet() {
  return internal::IsaName(internal::FloatIsa(internal::BestIsa()));
}

}  // namespace runnel

#include "runtime/endpoint.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "core/cpu.h"
#include "runtime/boundary.h"
#include "runtime/exec/frame.h"
#include "runtime/exec/recorder.h"
#include "runtime/session_state.h"

namespace runnel::internal {
namespace {

// Initialising a variable and then restoring it is no reason to give up on folding it. One that
// changes more often is being trained, and is read in each Run.
constexpr int kMaxChangesWhileFolded = 2;

bool ReadsFile(const Node* node) { return node != nullptr && (node->op->flags & kReadsFile) != 0; }

RunContext ContextFor(const RunOptions& options) {
  RunContext context{.cancel = options.cancel};
  if (options.timeout) {
    const Clock::time_point now = Clock::now();
    context.deadline = now + std::min<Clock::duration>(*options.timeout, context.deadline - now);
  }
  if (options.profile != nullptr) context.recorder = ProfileAccess::Get(*options.profile).get();
  return context;
}

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto begin = [](const Tensor& t) { return reinterpret_cast<uintptr_t>(t.data()); };
  return begin(a) < begin(b) + b.bytes() && begin(b) < begin(a) + a.bytes();
}

// The Value of `output`, if the Run may overwrite or free it: no other Tensor shares it, and no
// input is it or borrows from it. Strings are always kept, since an input may borrow their
// characters, which lie elsewhere.
Value* Reusable(Tensor& output, std::span<const Tensor> inputs) {
  const std::shared_ptr<Value>& value = TensorAccess::Pointer(output);
  if (value.use_count() != 1 || value->dtype() == DType::kString) return nullptr;
  const auto needs = [&](const Tensor& input) {
    return &input == &output || Overlap(input, output);
  };
  return std::ranges::none_of(inputs, needs) ? value.get() : nullptr;
}

absl::Status Execute(const Plan& plan, std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                     RunContext context) {
  ASSIGN_OR_RETURN(const Frame::Lease frame, Frame::Acquire(plan));
  for (int i = 0; i < plan.input_count(); ++i) frame->input(i).PointAt(inputs[i].data());
  for (int i = 0; i < std::min<int>(plan.output_count(), static_cast<int>(outputs.size())); ++i) {
    if (Value* old = Reusable(outputs[i], inputs)) frame->output(i) = std::move(*old);
  }
  const FlushDenormals flush;
  RETURN_IF_ERROR(frame->Run(context));
  outputs.resize(plan.output_count());
  for (int i = 0; i < plan.output_count(); ++i) {
    std::shared_ptr<Value>& value = TensorAccess::Pointer(outputs[i]);
    if (value.use_count() != 1) value = std::make_shared<Value>();
    *value = std::move(frame->output(i));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Endpoint>> Endpoint::Make(SessionState& session,
                                                         const CallSpec& spec, Caller caller,
                                                         Rewrite rewrite) {
  auto endpoint = std::make_shared<Endpoint>(session, caller);
  endpoint->rewrite_ = std::move(rewrite);
  RETURN_IF_ERROR(endpoint->Resolve(spec));
  // A feed whose type the model does not tell has to wait for the first Run.
  const std::vector<Selection::Feed>& feeds = endpoint->selection_.feeds;
  if (std::ranges::count(feeds, DType::kInvalid, &Selection::Feed::dtype) == 0) {
    RETURN_IF_ERROR(endpoint->Current([&](int i) { return feeds[i].dtype; }).status());
  }
  return endpoint;
}

absl::Status Endpoint::Resolve(const CallSpec& spec) {
  const Catalog& catalog = session_.catalog();
  const auto resolve = [&](const std::string& name, Catalog::Use use) {
    return caller_ == Caller::kHost ? catalog.Resolve(name, spec.signature, use)
                                    : catalog.scope().Resolve(name);
  };
  feed_names_ = spec.feeds;
  selection_.keys = catalog.KeysOfInputs(spec.signature);
  absl::flat_hash_set<Edge> fed;
  for (const std::string& name : spec.feeds) {
    ASSIGN_OR_RETURN(const Edge edge, resolve(name, Catalog::Use::kFeed));
    if (!fed.insert(edge).second) return Invalid("\"", name, "\" is fed twice");
    selection_.feeds.push_back({edge, catalog.Describe(name, edge).dtype});
  }
  for (const std::string& name : spec.fetches) {
    ASSIGN_OR_RETURN(selection_.fetches.emplace_back(), resolve(name, Catalog::Use::kFetch));
  }
  for (const std::string& name : spec.targets) {
    ASSIGN_OR_RETURN(const Edge edge, resolve(name, Catalog::Use::kFetch));
    selection_.targets.push_back(edge.vertex);
  }
  if (!spec.fetches.empty() || !spec.targets.empty()) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Signature signature, catalog.FindSignature(spec.signature));
  for (const TensorInfo& output : signature.outputs) {
    ASSIGN_OR_RETURN(selection_.fetches.emplace_back(), catalog.scope().Resolve(output.tensor));
  }
  return absl::OkStatus();
}

absl::Status Endpoint::CheckFeeds(std::span<const Tensor> inputs) const {
  if (inputs.size() != selection_.feeds.size()) {
    return Invalid("the call has ", selection_.feeds.size(), " feeds but ", inputs.size(),
                   " tensors were given");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType given = inputs[i].dtype();
    const DType wanted = selection_.feeds[i].dtype;
    if (given == DType::kInvalid)
      return Invalid("feed \"", feed_names_[i], "\" was given no tensor");
    if (given != wanted && wanted != DType::kInvalid) {
      return Invalid("feed \"", feed_names_[i], "\" is ", given, " but the model takes ", wanted);
    }
  }
  return absl::OkStatus();
}

bool Endpoint::IsFresh(const Compiled& compiled) const {
  const uint64_t writes = session_.writes().load(std::memory_order_acquire);
  if (compiled.checked_at.load(std::memory_order_relaxed) == writes) return true;
  for (const auto& [variable, version] : compiled.variables.folded) {
    if (variable->version() != version) return false;
  }
  compiled.checked_at.store(writes, std::memory_order_relaxed);
  return true;
}

absl::StatusOr<std::shared_ptr<const Endpoint::Compiled>> Endpoint::Current(
    absl::FunctionRef<DType(int)> dtype) {
  const std::lock_guard lock(mutex_);
  if (compiled_ != nullptr) {
    bool fits = IsFresh(*compiled_);
    for (int i = 0; fits && i < std::ssize(compiled_->dtypes); ++i)
      fits = compiled_->dtypes[i] == dtype(i);
    if (fits) return compiled_;
    const std::shared_ptr<const Compiled> stale = std::exchange(compiled_, nullptr);
    for (const auto& [variable, version] : stale->variables.folded) {
      if (variable->version() != version) ++changes_[variable];
    }
  }
  ASSIGN_OR_RETURN(compiled_, Compile(dtype));
  return compiled_;
}

absl::StatusOr<std::shared_ptr<const Endpoint::Compiled>> Endpoint::Compile(
    absl::FunctionRef<DType(int)> dtype) {
  Environment& environment = session_.environment();
  auto compiled = std::make_shared<Compiled>();
  compiled->checked_at = session_.writes().load(std::memory_order_acquire);
  Selection selection = selection_;
  for (int i = 0; i < std::ssize(selection.feeds); ++i) {
    compiled->dtypes.push_back(selection.feeds[i].dtype = dtype(i));
  }
  const Scope& scope = session_.catalog().scope();
  ASSIGN_OR_RETURN(Graph graph, Lower(scope, selection));
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const DType fetched = graph.outputs[i].dtype();
    if (fetched != DType::kResource && fetched != DType::kVariant) continue;
    return Invalid("\"", scope.nodes()[selection.fetches[i].vertex].name, "\" is a ", fetched,
                   ", which cannot be fetched");
  }

  if (environment.optimize) RETURN_IF_ERROR(WidenHalves(graph, environment));
  ASSIGN_OR_RETURN(graph, Specialize(graph, environment));
  ASSIGN_OR_RETURN(const bool widened,
                   environment.optimize ? WidenIntegers(graph, environment) : false);
  compiled->variables = FoldVariables(graph, [&](const Variable* variable) {
    const auto found = changes_.find(variable);
    return found == changes_.end() || found->second <= kMaxChangesWhileFolded;
  });
  if (widened || !compiled->variables.folded.empty()) {
    ASSIGN_OR_RETURN(graph, Specialize(graph, environment));
  }
  for (int i = 0; caller_ == Caller::kHost && i < std::ssize(graph.inputs); ++i) {
    if (dtype(i) == DType::kString && std::ranges::any_of(graph.inputs[i]->readers, ReadsFile))
      compiled->paths.push_back(i);
  }
  if (rewrite_) {
    RETURN_IF_ERROR(rewrite_(graph));
    ASSIGN_OR_RETURN(graph, Specialize(graph, environment));
  }
  std::vector<PartialShape> declared;
  declared.reserve(selection.feeds.size());
  for (const Selection::Feed& feed : selection.feeds)
    declared.push_back(session_.catalog().RequiredShape(feed.edge));
  ASSIGN_OR_RETURN(compiled->program, Program::Make(std::move(graph), {}, environment, declared));
  return compiled;
}

absl::StatusOr<Program::PlanPtr> Endpoint::PlanFor(Program& program,
                                                   std::span<const Tensor> inputs) const {
  const auto input = [&](int i) -> const Value& { return *TensorAccess::Get(inputs[i]); };
  if (Program::PlanPtr plan = program.PlanForRun(input)) return plan;
  std::vector<TensorType> types;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const PartialShape required = session_.catalog().RequiredShape(selection_.feeds[i].edge);
    if (!Matches(required, input(i).shape())) {
      return Invalid("feed \"", feed_names_[i], "\" has shape ", input(i).shape(),
                     " but the model takes ", *required);
    }
    types.push_back(TypeOf(input(i)));
  }
  return program.PlanFor(types, /*fleeting=*/true);
}

absl::Status Endpoint::Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                           const RunOptions& options) {
  const RunContext context = ContextFor(options);
  session_.runtime().pool.Resume();
  RETURN_IF_ERROR(CheckFeeds(inputs));
  ASSIGN_OR_RETURN(const auto compiled, Current([&](int i) { return inputs[i].dtype(); }));
  ASSIGN_OR_RETURN(const Program::PlanPtr plan, PlanFor(*compiled->program, inputs));
  for (const int feed : compiled->paths) {
    for (const std::string& path : inputs[feed].values<std::string>()) {
      if (!path.empty()) session_.environment().files.Allow(path);
    }
  }
  Reclaimer& reclaimer = session_.runtime().reclaimer;
  if (options.profile != nullptr) reclaimer.Observe(ProfileAccess::Get(*options.profile));
  absl::Status status = Execute(*plan, inputs, outputs, context);
  if (compiled->variables.writes) session_.writes().fetch_add(1, std::memory_order_release);
  reclaimer.AfterRun();
  return status;
}

absl::StatusOr<Program::PlanPtr> Endpoint::PlanOfRun(std::span<const Tensor> inputs) {
  RETURN_IF_ERROR(CheckFeeds(inputs));
  ASSIGN_OR_RETURN(const auto compiled, Current([&](int i) { return inputs[i].dtype(); }));
  return PlanFor(*compiled->program, inputs);
}

absl::StatusOr<std::vector<TensorType>> Endpoint::OutputTypes(std::span<const TensorType> inputs) {
  ASSIGN_OR_RETURN(const auto compiled, Current([&](int i) { return inputs[i].dtype; }));
  ASSIGN_OR_RETURN(const Graph graph,
                   Specialize(compiled->program->graph(), inputs, session_.environment()));
  std::vector<TensorType> types;
  types.reserve(graph.outputs.size());
  for (const Port& output : graph.outputs) types.push_back(output.type().Unlabelled());
  return types;
}

}  // namespace runnel::internal

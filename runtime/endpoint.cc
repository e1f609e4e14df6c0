#include "runtime/endpoint.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "core/cpu.h"
#include "runtime/boundary.h"
#include "runtime/exec/frame.h"
#include "runtime/exec/recorder.h"
#include "runtime/outputs.h"
#include "runtime/session_state.h"

namespace runnel::internal {
namespace {

// Initialising a variable and then restoring it is no reason to give up on folding it. One that
// changes more often is being trained, and is read in each Run.
constexpr int kMaxChangesWhileFolded = 2;

// A tiny model takes a few Runs to settle into the processor's caches and predictors.
constexpr auto kSettlingTime = std::chrono::milliseconds(2);

bool ReadsFile(const Node* node) { return node != nullptr && (node->op->flags & kReadsFile) != 0; }

absl::Status Execute(const Plan& plan, std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                     RunContext context) {
  ASSIGN_OR_RETURN(const Frame::Lease frame, Frame::Acquire(plan));
  for (int i = 0; i < plan.input_count(); ++i) frame->input(i).PointAt(inputs[i].data());
  for (int i = 0; i < std::min<int>(plan.output_count(), static_cast<int>(outputs.size())); ++i) {
    if (Value* old = Reusable(outputs[i], inputs)) frame->output(i) = std::move(*old);
  }
  const FlushDenormals flush;
  RETURN_IF_ERROR(frame->Run(context));
  Deliver(frame->outputs(), outputs);
  return absl::OkStatus();
}

}  // namespace

RunContext ContextFor(const RunOptions& options) {
  RunContext context{.cancel = options.cancel};
  if (options.timeout) {
    const Clock::time_point now = Clock::now();
    context.deadline = now + std::min<Clock::duration>(*options.timeout, context.deadline - now);
  }
  if (options.profile != nullptr) context.recorder = ProfileAccess::Get(*options.profile).get();
  return context;
}

Endpoint::Endpoint(SessionState& session, Caller caller)
    : session_(session),
      caller_(caller),
      member_(session.environment().caches, [this](Caches::Dropped& dropped) {
        for (int i = 0; i < kPlaces; ++i) {
          if (std::unique_ptr<Seat> seat = seats_.Take()) dropped.emplace_back(std::move(seat));
        }
      }) {}

absl::StatusOr<std::shared_ptr<Endpoint>> Endpoint::Make(SessionState& session,
                                                         const CallSpec& spec, Caller caller,
                                                         Rewrite rewrite) {
  auto endpoint = std::make_shared<Endpoint>(session, caller);
  endpoint->rewrite_ = std::move(rewrite);
  RETURN_IF_ERROR(endpoint->Resolve(spec));
  // A feed whose type the model does not tell has to wait for the first Run.
  if (std::ranges::count(endpoint->selection_.feeds, DType::kInvalid, &Selection::Feed::dtype) == 0)
    RETURN_IF_ERROR(endpoint->CurrentAsDeclared().status());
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

absl::Status Endpoint::CheckShapeOfFeed(int i, const Shape& shape) const {
  const PartialShape required = session_.catalog().RequiredShape(selection_.feeds[i].edge);
  if (Matches(required, shape)) return absl::OkStatus();
  return Invalid("feed \"", feed_names_[i], "\" has shape ", shape, " but the model takes ",
                 *required);
}

std::vector<PartialShape> Endpoint::FeedShapes() const {
  std::vector<PartialShape> shapes;
  shapes.reserve(selection_.feeds.size());
  for (const Selection::Feed& feed : selection_.feeds)
    shapes.push_back(session_.catalog().RequiredShape(feed.edge));
  return shapes;
}

absl::StatusOr<bool> Endpoint::WritesState() {
  ASSIGN_OR_RETURN(const auto compiled, CurrentAsDeclared());
  return compiled->variables.writes_state;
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

bool Endpoint::Serves(const Compiled& compiled, absl::FunctionRef<DType(int)> dtype) const {
  for (int i = 0; i < std::ssize(compiled.dtypes); ++i) {
    if (compiled.dtypes[i] != dtype(i)) return false;
  }
  return IsFresh(compiled);
}

absl::StatusOr<std::shared_ptr<const Endpoint::Compiled>> Endpoint::Current(
    absl::FunctionRef<DType(int)> dtype) {
  const std::lock_guard lock(mutex_);
  if (compiled_ != nullptr) {
    if (Serves(*compiled_, dtype)) return compiled_;
    ++era_;
    seats_.Clear();
    const std::shared_ptr<const Compiled> stale = std::exchange(compiled_, nullptr);
    for (const auto& [variable, version] : stale->variables.folded) {
      if (variable->version() != version) ++changes_[variable];
    }
  }
  ASSIGN_OR_RETURN(compiled_, Compile(dtype));
  return compiled_;
}

absl::StatusOr<std::shared_ptr<const Endpoint::Compiled>> Endpoint::CurrentAsDeclared() {
  const std::vector<Selection::Feed>& feeds = selection_.feeds;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].dtype == DType::kInvalid)
      return Invalid("the model does not give the type of feed \"", feed_names_[i], "\"");
  }
  return Current([&](int i) { return feeds[i].dtype; });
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
    if (variable->live()) return false;  // Each update of a few rows would have to copy it.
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
  ASSIGN_OR_RETURN(compiled->program,
                   Program::Make(std::move(graph), {}, environment, FeedShapes()));
  return compiled;
}

absl::StatusOr<Program::PlanPtr> Endpoint::PlanFor(Program& program,
                                                   std::span<const Tensor> inputs) const {
  const auto input = [&](int i) -> const Value& { return *TensorAccess::Get(inputs[i]); };
  if (Program::PlanPtr plan = program.PlanForRun(input)) return plan;
  std::vector<TensorType> types;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    RETURN_IF_ERROR(CheckShapeOfFeed(i, input(i).shape()));
    types.push_back(TypeOf(input(i)));
  }
  return program.PlanFor(types, /*fleeting=*/true);
}

absl::Status Endpoint::RunIn(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
                             const RunContext& context) {
  session_.runtime().pool.Resume();
  RETURN_IF_ERROR(CheckFeeds(inputs));
  const uint64_t era = era_.load();
  std::unique_ptr<Seat> seat = seats_.Take();
  if (seat == nullptr) seat = std::make_unique<Seat>();
  absl::Status status = RunFrom(*seat, inputs, outputs, context);
  seats_.Put(std::move(seat));
  if (era_.load() != era) seats_.Clear();
  session_.runtime().reclaimer.AfterRun();
  return status;
}

absl::Status Endpoint::RunFrom(Seat& seat, std::span<const Tensor> inputs,
                               std::vector<Tensor>& outputs, const RunContext& context) {
  const auto dtype = [&](int i) { return inputs[i].dtype(); };
  const auto input = [&](int i) -> const Value& { return *TensorAccess::Get(inputs[i]); };
  if (seat.compiled == nullptr || !Serves(*seat.compiled, dtype)) {
    seat.plan = nullptr;
    seat.compiled = nullptr;
    ASSIGN_OR_RETURN(seat.compiled, Current(dtype));
  }
  const Compiled& compiled = *seat.compiled;
  // A Plan that is fleeting or has a defect is asked for each time: there may be a better one.
  if (seat.plan == nullptr || seat.plan->fleeting || !seat.plan->defect.ok() ||
      !PlanCache::IsFor(*seat.plan, input)) {
    seat.plan = nullptr;
    const uint64_t overflows = compiled.program->cache().overflows();
    ASSIGN_OR_RETURN(seat.plan, PlanFor(*compiled.program, inputs));
    if (compiled.program->cache().overflows() != overflows) ++era_;
  }
  for (const int feed : compiled.paths) {
    for (const std::string& path : inputs[feed].values<std::string>()) {
      if (!path.empty()) session_.environment().files.Allow(path);
    }
  }
  if (context.recorder != nullptr)
    session_.runtime().reclaimer.Observe(context.recorder->weak_from_this());
  absl::Status status = Execute(*seat.plan, inputs, outputs, context);
  if (compiled.variables.writes) session_.writes().fetch_add(1, std::memory_order_release);
  return status;
}

absl::Status Endpoint::WarmUp(std::span<const std::vector<int64_t>> shapes,
                              const RunOptions& options) {
  RunContext context = ContextFor(options);
  context.rehearsal = true;
  if (shapes.size() != selection_.feeds.size()) {
    return Invalid("the call has ", selection_.feeds.size(), " feeds but ", shapes.size(),
                   " shapes were given");
  }
  session_.runtime().pool.Resume();
  ASSIGN_OR_RETURN(const auto compiled, CurrentAsDeclared());
  std::vector<TensorType> types;
  std::vector<Tensor> zeros;
  for (int i = 0; i < std::ssize(shapes); ++i) {
    const DType dtype = selection_.feeds[i].dtype;
    if (dtype == DType::kResource || dtype == DType::kVariant)
      return Invalid("feed \"", feed_names_[i], "\" is a ", dtype, ", which a Tensor cannot be");
    RETURN_IF_ERROR(CheckShapeOfFeed(i, Shape(shapes[i])));
    ASSIGN_OR_RETURN(Value value,
                     Value::Zeros(dtype, Shape(shapes[i]), session_.environment().allocator));
    types.push_back(TypeOf(value));
    zeros.push_back(TensorAccess::Wrap(std::move(value)));
  }
  ASSIGN_OR_RETURN(const auto plan, compiled->program->PlanFor(types, /*fleeting=*/false));
  RETURN_IF_ERROR(plan->defect);
  absl::Status status;
  for (const Clock::time_point enough = Clock::now() + kSettlingTime; status.ok();) {
    std::vector<Tensor> outputs;
    status = RunIn(zeros, outputs, context);
    if (Clock::now() >= enough) break;
  }
  // Any other failure may be the zeros' fault.
  const bool matters = absl::IsResourceExhausted(status) || absl::IsCancelled(status) ||
                       absl::IsDeadlineExceeded(status);
  return matters ? status : absl::OkStatus();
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

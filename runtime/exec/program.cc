#include "runtime/exec/program.h"

#include <algorithm>
#include <optional>

#include "runtime/exec/control_flow.h"
#include "runtime/exec/pass_through.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

// Most models need one, and a decoder one more for its prompt.
constexpr size_t kMaxGenerals = 8;

// A shape is tuned once its Runs have taken this many times as long as that will. So tuning costs
// little even if the shape never comes again.
constexpr double kRunsPerTuning = 100;
constexpr double kTuningNanosecondsPerNode = 10'000;
constexpr int64_t kMinRunsBeforeTuning = 8;

int64_t RunsBeforeTuning(const Plan& plan) {
  const double tuning = kTuningNanosecondsPerNode * static_cast<double>(plan.graph.nodes().size());
  return kMinRunsBeforeTuning +
         static_cast<int64_t>(kRunsPerTuning * tuning / (plan.nanoseconds + 1));
}

// Whether `type` is one of those that `general` stands for.
bool Admits(const TensorType& general, const TensorType& type) {
  return Either(general.Unlabelled(), type) == general.Unlabelled();
}

// What holds for both, unless their ranks differ: then the graphs would differ too.
TensorType Widen(const TensorType& seen, const TensorType& type) {
  const TensorType either = Either(seen, type);
  return either.sizes() ? either : type;
}

}  // namespace

Program::Program(Graph graph, Handover handover, Environment& environment,
                 std::span<const PartialShape> declared)
    : graph_(std::move(graph)),
      handover_(handover),
      handed_on_(InputsHandedOn(graph_)),
      environment_(environment),
      cache_(environment.caches) {
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    seen_.push_back(TensorType::Of(graph_.inputs[i]->types[0].dtype,
                                   i < declared.size() ? declared[i] : std::nullopt)
                        .Unlabelled());
  }
}

absl::StatusOr<std::shared_ptr<Program>> Program::Make(Graph graph, Handover handover,
                                                       Environment& environment,
                                                       std::span<const PartialShape> declared) {
  if (environment.optimize) RETURN_IF_ERROR(OptimizeProgram(graph, environment));
  for (const auto& node : graph.nodes()) {
    if (node->bodies.empty()) continue;
    auto programs = std::make_shared<Programs>();
    for (const std::shared_ptr<Graph>& body : node->bodies) {
      // A loop's body takes over the carried values, its condition nothing, and a branch all.
      const size_t given = !node->Is("_While")      ? body->inputs.size()
                           : programs->each.empty() ? 0
                                                    : node->types.size();
      const Handover inside{.consumable = static_cast<int>(given), .shares = true};
      ASSIGN_OR_RETURN(programs->each.emplace_back(), Make(std::move(*body), inside, environment));
    }
    node->bodies.clear();
    node->attrs.Set("programs", Attr::Native(std::move(programs)));
  }
  return std::make_shared<Program>(std::move(graph), handover, environment, declared);
}

Program::Generals Program::generals() {
  const std::lock_guard lock(generals_mutex_);
  return generals_;
}

// Null if the inputs fit none of them.
absl::StatusOr<Program::PlanPtr> Program::BindAny(
    std::span<const std::shared_ptr<const Graph>> generals, std::span<const TensorType> inputs,
    bool fleeting) const {
  for (const auto& general : generals) {
    const auto type = [](const Node* input) -> const TensorType& { return input->types[0]; };
    if (!std::ranges::equal(general->inputs, inputs, Admits, type)) continue;
    ASSIGN_OR_RETURN(std::optional<Graph> bound, Bind(*general, inputs, environment_));
    if (!bound) continue;
    if (!fleeting) RETURN_IF_ERROR(Tune(*bound, environment_));
    PlanPtr plan = Plan::Make(*std::move(bound), handover_, environment_, fleeting);
    // An error should name the model's own node, and a fused op may refuse what its parts take.
    if (!plan->defect.ok()) return Plan::Build(graph_, inputs, handover_, environment_);
    return plan;
  }
  return nullptr;
}

absl::StatusOr<Program::PlanPtr> Program::Rewrite(std::span<const TensorType> inputs,
                                                  bool fleeting) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) types.push_back(Widen(seen_[i], inputs[i]));
  std::optional<Graph> graph;
  if (environment_.optimize && !std::ranges::equal(types, inputs)) {
    ASSIGN_OR_RETURN(graph, Generalize(graph_, types, inputs, environment_));
  }
  PlanPtr plan;
  if (graph) {
    RETURN_IF_ERROR(Fuse(*graph, environment_));
    const auto general = std::make_shared<const Graph>(*std::move(graph));
    // Most programs only ever give the first shape.
    ASSIGN_OR_RETURN(plan, BindAny({&general, 1}, inputs, fleeting && planned_));
    if (plan != nullptr && plan->defect.ok()) {
      const std::lock_guard lock(generals_mutex_);
      if (generals_.size() == kMaxGenerals) generals_.erase(generals_.begin());
      generals_.push_back(general);
    }
  }
  if (plan == nullptr) {
    ASSIGN_OR_RETURN(plan, Plan::Build(graph_, inputs, handover_, environment_));
  }
  if (plan->defect.ok()) {
    seen_ = std::move(types);
    planned_ = true;
  }
  return plan;
}

absl::StatusOr<Program::PlanPtr> Program::PlanFor(std::span<const TensorType> inputs,
                                                  bool fleeting) {
  const auto cached = [&] {
    const PlanPtr plan = cache_.Find(inputs);
    return plan != nullptr && (fleeting || !plan->fleeting) ? plan : nullptr;
  };
  if (PlanPtr plan = cached()) return plan;
  const Generals tried = generals();
  ASSIGN_OR_RETURN(PlanPtr plan, BindAny(tried, inputs, fleeting));
  std::unique_lock lock(rewrite_mutex_, std::defer_lock);
  if (plan == nullptr) {
    lock.lock();
    if (PlanPtr meanwhile = cached()) return meanwhile;
    if (const Generals now = generals(); now != tried) {
      ASSIGN_OR_RETURN(plan, BindAny(now, inputs, fleeting));
    }
  }
  if (plan == nullptr) {
    ASSIGN_OR_RETURN(plan, Rewrite(inputs, fleeting));
  }
  // One that found no room for its weights may find some next time.
  if (!absl::IsResourceExhausted(plan->defect)) cache_.Insert(plan);
  return plan;
}

Program::PlanPtr Program::PlanForRun(absl::FunctionRef<const Value&(int)> input) {
  PlanPtr plan = cache_.Find(static_cast<int>(graph_.inputs.size()), input);
  if (plan == nullptr || !plan->fleeting || ++plan->runs != RunsBeforeTuning(*plan)) return plan;
  std::vector<TensorType> types;
  for (const Terminal& terminal : plan->inputs()) types.push_back(terminal.type);
  return PlanFor(types, /*fleeting=*/false).value_or(plan);
}

}  // namespace runnel::internal

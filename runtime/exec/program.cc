#include "runtime/exec/program.h"

#include <algorithm>
#include <vector>

#include "runtime/exec/control_flow.h"
#include "runtime/exec/pass_through.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

// Some dozens of Plans for a large model. Plans share packed weights and own no arena, so losing
// one costs only the milliseconds of planning it again.
constexpr size_t kMaxCacheBytes = size_t{8} << 20;
constexpr size_t kMinCachedPlans = 4;

size_t Mix(size_t key, const Shape& shape) {
  constexpr size_t kOddMultiplier = 0x9e3779b97f4a7c15;
  for (const int64_t size : shape) key = (key + size) * kOddMultiplier;
  return key + 1;
}

}  // namespace

Program::Program(Graph graph, Handover handover, Environment& environment)
    : graph_(std::move(graph)),
      handover_(handover),
      handed_on_(InputsHandedOn(graph_)),
      environment_(environment) {}

absl::StatusOr<std::shared_ptr<Program>> Program::Make(Graph graph, Handover handover,
                                                       Environment& environment) {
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
  return std::make_shared<Program>(std::move(graph), handover, environment);
}

Program::PlanPtr Program::Find(size_t key, absl::FunctionRef<bool(const Plan&)> fits) {
  const std::lock_guard lock(mutex_);
  for (auto [candidate, end] = index_.equal_range(key); candidate != end; ++candidate) {
    const Entries::iterator entry = candidate->second;
    if (!fits(*entry->second)) continue;
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->second;
  }
  return nullptr;
}

void Program::Insert(size_t key, PlanPtr plan) {
  Entries evicted;  // Destroyed once the lock is released.
  const std::lock_guard lock(mutex_);
  bytes_ += plan->bytes;
  entries_.emplace_front(key, std::move(plan));
  index_.emplace(key, entries_.begin());
  while (bytes_ > kMaxCacheBytes && entries_.size() > kMinCachedPlans) {
    const auto last = std::prev(entries_.end());
    auto indexed = index_.equal_range(last->first).first;
    while (indexed->second != last) ++indexed;
    index_.erase(indexed);
    bytes_ -= last->second->bytes;
    evicted.splice(evicted.end(), entries_, last);
  }
}

Program::PlanPtr Program::CachedPlan(absl::FunctionRef<const Value&(int)> input) {
  const int count = static_cast<int>(graph_.inputs.size());
  size_t key = 0;
  for (int i = 0; i < count; ++i) key = Mix(key, input(i).shape());
  return Find(key, [&](const Plan& plan) {
    for (int i = 0; i < count; ++i) {
      const TensorType& type = plan.input_type(i);
      if (type.dtype != input(i).dtype() || type.shape != input(i).shape()) return false;
    }
    return true;
  });
}

absl::StatusOr<Program::PlanPtr> Program::PlanFor(std::span<const TensorType> inputs) {
  size_t key = 0;
  for (const TensorType& type : inputs) key = Mix(key, type.shape.value_or(Shape{-1}));
  const auto fits = [&](const Plan& plan) {
    return std::ranges::equal(plan.graph.inputs, inputs, {}, [](Node* in) { return in->types[0]; });
  };
  if (PlanPtr plan = Find(key, fits)) return plan;
  const std::lock_guard lock(build_mutex_);
  if (PlanPtr plan = Find(key, fits)) return plan;
  ASSIGN_OR_RETURN(PlanPtr plan, Plan::Build(graph_, inputs, handover_, environment_));
  Insert(key, plan);
  return plan;
}

}  // namespace runnel::internal

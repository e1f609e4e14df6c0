#include <memory>
#include <string>
#include <vector>

#include "runnel/runnel.h"
#include "runtime/boundary.h"
#include "runtime/endpoint.h"
#include "runtime/exec/control_flow.h"
#include "runtime/graph/dump.h"

namespace runnel {
namespace {

using GraphPtr = std::shared_ptr<const internal::Graph>;

// A loop's or a conditional's bodies are shown after their own passes.
std::vector<GraphPtr> BodiesOf(const internal::Node& node) {
  std::vector<GraphPtr> bodies(node.bodies.begin(), node.bodies.end());
  if (!node.IsAnyOf({"_While", "_Case"})) return bodies;
  for (const auto& plan : internal::Unwrap(NestedPlans(node)))
    bodies.emplace_back(plan, &plan->graph);
  return bodies;
}

}  // namespace

std::string Callable::Explain(std::span<const Tensor> inputs, PlanFormat format) const {
  return internal::AtBoundary([&] {
    const auto plan = internal::Unwrap(endpoint_->PlanOfRun(inputs));
    return format == PlanFormat::kGraphviz ? DumpGraphviz(plan->graph, BodiesOf)
                                           : DumpText(plan->graph, BodiesOf);
  });
}

}  // namespace runnel

// The order of the optimising passes. Each finds its pattern from the graph's structure alone.

#include <initializer_list>

#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

absl::Status RunPasses(Graph& graph, std::initializer_list<absl::Status (*)(Graph&)> passes) {
  for (const auto pass : passes) {
    RETURN_IF_ERROR(pass(graph));
    if (graph.edited()) graph.Tidy();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status OptimizeProgram(Graph& graph, const Environment& environment) {
  RETURN_IF_ERROR(RunPasses(graph, {FuseUpdates, HoistProjections, FoldPadding, FuseEpilogues}));
  return PackHeldWeights(graph, environment);
}

// A fused Relu lets a pool take its padding.
absl::Status OptimizePlan(Graph& graph, Environment& environment) {
  RETURN_IF_ERROR(RunPasses(graph, {FuseLayerNorms, FoldTransposes, FuseEpilogues, FoldPadding,
                                    TuneReductions, FuseElementwise, MergeBranches}));
  if (environment.one_dnn == true) return absl::OkStatus();  // It does its own blocking.
  RETURN_IF_ERROR(SliceChains(graph, environment));
  if (graph.edited()) graph.Tidy();
  return absl::OkStatus();
}

}  // namespace runnel::internal

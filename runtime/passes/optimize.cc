// The order of the optimising passes. Each finds its pattern from the graph's structure alone.

#include <initializer_list>

#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

using Pass = absl::FunctionRef<absl::Status(Graph&)>;

absl::Status RunPasses(Graph& graph, std::initializer_list<Pass> passes) {
  for (const auto pass : passes) {
    RETURN_IF_ERROR(pass(graph));
    if (graph.edited()) graph.Tidy();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status OptimizeProgram(Graph& graph, const Environment& environment) {
  const auto pack = [&](Graph& fused) { return PackHeldWeights(fused, environment); };
  return RunPasses(graph, {FuseUpdates, HoistProjections, FoldPadding, FuseEpilogues, pack});
}

// A fused Relu lets a pool take its padding.
absl::Status OptimizePlan(Graph& graph, Environment& environment) {
  const auto slice = [&](Graph& fused) { return SliceChains(fused, environment); };
  return RunPasses(graph, {FuseLayerNorms, FoldTransposes, FuseEpilogues, FoldPadding,
                           TuneReductions, FuseElementwise, MergeBranches, slice});
}

}  // namespace runnel::internal

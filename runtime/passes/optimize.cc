// The order of the optimising passes. Each finds its pattern from the graph's structure alone.

#include <span>
#include <string_view>

#include "runtime/graph/verify.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

struct Pass {
  std::string_view name;
  absl::Status (*run)(Graph&, Environment&);
};

// clang-format off
constexpr Pass kProgramPasses[] = {
    {"Canonicalize", Canonicalize},
    {"FuseUpdates", FuseUpdates},
    {"HoistProjections", HoistProjections},
    {"FoldPadding", FoldPadding},
    {"FuseEpilogues", FuseEpilogues},
    {"ChoosePrecision", ChoosePrecision},
    {"PackHeldWeights", PackHeldWeights},
};

constexpr Pass kFusions[] = {
    {"ShareResults", ShareResults},
    {"Canonicalize", Canonicalize},
    {"RecognizeGelu", RecognizeGelu},
    {"FuseLayerNorms", FuseLayerNorms},
    {"FuseAttention", FuseAttention},
    {"FoldHeads", FoldHeads},
    {"ShareResults", ShareResults},  // The layers have each cast the same mask.
    {"NoteGrids", NoteGrids},
    {"FoldTransposes", FoldTransposes},
    {"FuseEpilogues", FuseEpilogues},
    {"FoldPadding", FoldPadding},  // A fused Relu lets a pool take its padding.
    {"TuneReductions", TuneReductions},
    {"FuseElementwise", FuseElementwise},
    {"FuseActivations", FuseActivations},
    {"MergeBranches", MergeBranches},
    {"ChoosePrecision", ChoosePrecision},
    {"ShortenReshapes", ShortenReshapes},
    {"ShareResults", ShareResults},  // Each node that is left costs every new shape some time.
};

constexpr Pass kTunings[] = {
    {"SliceChains", SliceChains},
};
// clang-format on

absl::Status VerifyAfter(std::string_view pass, const Graph& graph, Environment& environment) {
  absl::Status status = VerifiesPasses() ? Verify(graph, environment) : absl::OkStatus();
  if (status.ok()) return status;
  return Failure(absl::StatusCode::kInternal, "the graph is wrong after ", pass, ": ",
                 status.message());
}

absl::Status RunPasses(std::span<const Pass> passes, Graph& graph, Environment& environment) {
  RETURN_IF_ERROR(VerifyAfter("Specialize", graph, environment));
  for (const auto& [name, run] : passes) {
    if (const absl::Status status = run(graph, environment); !status.ok())
      return Within(status, name);
    if (graph.edited()) graph.Tidy();
    RETURN_IF_ERROR(VerifyAfter(name, graph, environment));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status OptimizeProgram(Graph& graph, Environment& environment) {
  return RunPasses(kProgramPasses, graph, environment);
}

absl::Status Fuse(Graph& graph, Environment& environment) {
  return RunPasses(kFusions, graph, environment);
}

absl::Status Tune(Graph& graph, Environment& environment) {
  RETURN_IF_ERROR(Fuse(graph, environment));
  return RunPasses(kTunings, graph, environment);
}

}  // namespace runnel::internal

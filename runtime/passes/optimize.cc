#include "runtime/passes/passes.h"

namespace runnel::internal {

absl::Status Optimize(Graph& graph, Environment& environment) {
  if (environment.optimize) graph.Tidy();
  return absl::OkStatus();
}

}  // namespace runnel::internal

#ifndef RUNNEL_RUNTIME_LOWER_LOWER_H_
#define RUNNEL_RUNTIME_LOWER_LOWER_H_

#include <map>
#include <string>
#include <vector>

#include "runtime/graph/graph.h"
#include "runtime/lower/scope.h"

namespace runnel::internal {

// Which part of a model's graph to lower.
struct Selection {
  struct Feed {
    Edge edge;
    DType dtype = DType::kInvalid;
  };

  std::vector<Feed> feeds;
  std::vector<Edge> fetches;
  std::vector<int> targets;
  std::map<int, std::string> keys;  // What the caller calls these vertices, for errors.
};

// The Graph from the feeds to the fetches: pruned, with calls inlined, both styles of loop in one
// form, v1 conditionals as guards, and reference variables as resources. If ops that it needs are
// unknown, the error lists them all.
absl::StatusOr<Graph> Lower(const Scope& scope, const Selection& selection);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_LOWER_H_

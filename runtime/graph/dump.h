// A Graph for people to read.

#ifndef RUNNEL_RUNTIME_GRAPH_DUMP_H_
#define RUNNEL_RUNTIME_GRAPH_DUMP_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// The graphs that a node runs.
using BodiesOf = absl::FunctionRef<std::vector<std::shared_ptr<const Graph>>(const Node&)>;

// A line for each node, with constants written where they are read and bodies indented:
//
//   %1: float32[1,32] = MatMul(%0, float32[64,32]) fusion={x+bias}  # "dense" (MatMul+BiasAdd)
std::string DumpText(const Graph& graph, BodiesOf bodies_of);

// The same in Graphviz's language, with a cluster for each body.
std::string DumpGraphviz(const Graph& graph, BodiesOf bodies_of);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_DUMP_H_

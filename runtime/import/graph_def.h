#ifndef RUNNEL_RUNTIME_IMPORT_GRAPH_DEF_H_
#define RUNNEL_RUNTIME_IMPORT_GRAPH_DEF_H_

#include "proto/graph.pb.h"
#include "runtime/import/model.h"

namespace runnel::internal {

// The nodes and functions of `graph`, whose names and weights are moved out of it.
absl::StatusOr<Model> ImportGraphDef(proto::GraphDef& graph);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_GRAPH_DEF_H_

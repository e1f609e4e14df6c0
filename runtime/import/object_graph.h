// What tf.saved_model.load finds in a SavedModel besides its signatures.

#ifndef RUNNEL_RUNTIME_IMPORT_OBJECT_GRAPH_H_
#define RUNNEL_RUNTIME_IMPORT_OBJECT_GRAPH_H_

#include <filesystem>
#include <span>
#include <string>

#include "proto/object_graph.pb.h"
#include "runtime/import/model.h"

namespace runnel::internal {

// Sets Model::callables, and adds the nodes that they need. `assets` are paths, and `checkpoint` is
// a prefix. A function that Runnel could not call is left out.
void ImportObjectGraph(const proto::SavedObjectGraph& objects, std::span<const std::string> assets,
                       const std::filesystem::path& checkpoint, Model& model);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_OBJECT_GRAPH_H_

// The variables, tables, constants and assets that a SavedModel's functions capture. Its object
// graph says which those are, and not which nodes of its graph stand for them.

#ifndef RUNNEL_RUNTIME_IMPORT_CAPTURES_H_
#define RUNNEL_RUNTIME_IMPORT_CAPTURES_H_

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/object_graph.pb.h"
#include "runtime/import/model.h"

namespace runnel::internal {

using Traces = absl::flat_hash_map<std::string_view, const proto::SavedConcreteFunction*>;

// A tensor of `model` for each captured object that can have one, by the object's number. Where
// the graph has none, nodes are added, and so is a saver for variables that the model's own misses.
// `assets` are paths, and `checkpoint` is a prefix.
std::map<int, std::string> BindCaptures(const proto::SavedObjectGraph& objects,
                                        const Traces& traces, std::span<const std::string> assets,
                                        const std::filesystem::path& checkpoint, Model& model);

ModelNode CallNode(std::string name, const std::string& function, std::vector<std::string> inputs);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_CAPTURES_H_

// A graph with its signatures, checkpoint and assets.

#ifndef RUNNEL_RUNTIME_IMPORT_META_GRAPH_H_
#define RUNNEL_RUNTIME_IMPORT_META_GRAPH_H_

#include <filesystem>
#include <span>
#include <string>

#include "proto/saved_model.pb.h"
#include "runtime/import/model.h"

namespace runnel::internal {

// `tags` are as in SessionOptions.
absl::StatusOr<proto::MetaGraphDef*> SelectGraph(proto::SavedModel& saved,
                                                 std::span<const std::string> tags);

// Each moves names and weights out of the message, which was read from `file`.
absl::StatusOr<Model> ImportSavedModel(proto::SavedModel& saved, const std::filesystem::path& file,
                                       std::span<const std::string> tags,
                                       const FileSystem& files = {});
absl::StatusOr<Model> ImportMetaGraph(proto::MetaGraphDef& meta, const std::filesystem::path& file);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_META_GRAPH_H_

// A model file's content, free of protobuf. Nothing in it has been checked against the op tables.

#ifndef RUNNEL_RUNTIME_IMPORT_MODEL_H_
#define RUNNEL_RUNTIME_IMPORT_MODEL_H_

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/file_system.h"
#include "kernels/attr.h"
#include "runnel/model_info.h"

namespace runnel::internal {

// Reference types are read as their base types. Of the attributes whose names start with "_", only
// "_output_shapes" is kept.
struct ModelNode {
  std::string name;
  std::string op;
  // "node", "node:1" or "^node". In a function also "argument" and "node:output_name:0".
  std::vector<std::string> inputs;
  Attrs attrs;
};

struct ModelFunction {
  std::vector<std::string> arguments;
  std::vector<std::string> result_names;
  std::vector<std::string> results;  // For each result name, the tensor of the body that it is.
  std::vector<std::string> effects;  // The nodes that must run (control_ret).
  std::vector<ModelNode> nodes;
  bool translated = false;  // From a StableHLO module, so its nodes are not the file's.
};

// A Run that loading makes before the model is used: restoring variables, filling tables.
struct StartupRun {
  std::vector<std::pair<std::string, std::string>> path_feeds;  // Tensor name, file path.
  std::vector<std::string> targets;                             // Node names.
  bool required = true;  // Else the model loads even if it fails.
};

// The part of a graph that saves and restores its variables.
struct Saver {
  std::string prefix;  // The tensor that names the checkpoint.
  std::string save;    // Nodes.
  std::string restore;
};

struct Op;

struct Model {
  std::vector<ModelNode> nodes;
  std::map<std::string, ModelFunction, std::less<>> functions;

  std::map<std::string, std::shared_ptr<const Op>, std::less<>> custom_ops;  // The host's.

  std::map<std::string, int> module_ops;  // How many of each its StableHLO modules have.

  // Only a SavedModel or a MetaGraph has the rest.
  std::vector<Signature> signatures;  // Sorted by name, without TensorFlow's internal ones.
  std::vector<Signature> callables;   // The object graph's functions, the shortest paths first.
  size_t added_nodes = 0;             // How many of the last nodes are not the file's.
  absl::Status defect;                // Why it can be inspected and not loaded.
  std::vector<StartupRun> startup;    // In order.
  std::filesystem::path folder;       // What the model may read.
  FileSystem files;                   // Where that folder is.
  std::optional<Saver> saver;

  // A SavedModel's file, and what it held when it was read.
  std::filesystem::path saved_model;
  uint32_t checksum = 0;
};

inline bool IsVariable(const ModelNode& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

inline std::string_view NodeNameOf(std::string_view tensor) {
  return tensor.substr(0, tensor.find(':'));
}

// The last part of a path that may have been written on any system.
inline std::string_view FileNameOf(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

// Reads whatever kind of model is at `path`. `tags` are as in SessionOptions.
absl::StatusOr<Model> ReadModel(const std::filesystem::path& path,
                                std::span<const std::string> tags);

// Reads a SavedModel from its files, by their paths within its folder.
absl::StatusOr<Model> ParseSavedModel(std::map<std::string, std::string> files,
                                      std::span<const std::string> tags);

// Reads a GraphDef, binary or text.
absl::StatusOr<Model> ParseGraphDef(std::string_view bytes);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_MODEL_H_

#include "runtime/import/saver_nodes.h"

#include <vector>

namespace runnel::internal {
namespace {

// A SaveV2 or RestoreV2 node, as far as its keys.
ModelNode ListKeys(std::string name, std::string op, const std::string& prefix,
                   std::span<const SavedNode> saved, Model& model) {
  std::vector<std::string> keys;
  std::vector<DType> dtypes;
  for (const SavedNode& each : saved) {
    keys.push_back(each.key);
    dtypes.push_back(each.dtype);
  }
  const auto add = [&](std::string_view suffix, const std::vector<std::string>& list) {
    const Value value = Value::Of<std::string>({std::ssize(list)}, list);
    return model.nodes
        .emplace_back(ModelNode{absl::StrCat(name, suffix), "Const", {}, {{"value", value}}})
        .name;
  };
  std::vector inputs = {prefix, add("/keys", keys),
                        add("/slices", std::vector<std::string>(keys.size()))};
  return {std::move(name), std::move(op), std::move(inputs), {{"dtypes", dtypes}}};
}

}  // namespace

void AddSaver(std::span<const SavedNode> saved, Model& model) {
  const std::optional<Saver> earlier = model.saver;
  const Saver saver{earlier ? earlier->prefix : "_saver/prefix", "_saver/save", "_saver/restore"};
  if (!earlier)
    model.nodes.push_back({saver.prefix, "Placeholder", {}, {{"dtype", DType::kString}}});
  ModelNode save = ListKeys(saver.save, "SaveV2", saver.prefix, saved, model);
  ModelNode restore{saver.restore, "NoOp"};
  std::vector<SavedNode> variables;
  for (const SavedNode& each : saved) {
    const bool resource = each.kind == SavedNode::kResource;
    save.inputs.push_back(absl::StrCat("_saver/value", save.inputs.size()));
    model.nodes.push_back({save.inputs.back(),
                           resource ? "ReadVariableOp" : "Identity",
                           {each.node},
                           {{"dtype", each.dtype}}});
    if (each.kind == SavedNode::kConstant) continue;
    const std::string assign = absl::StrCat("_saver/assign", variables.size());
    model.nodes.push_back({assign,
                           resource ? "AssignVariableOp" : "Assign",
                           {each.node, absl::StrCat("_saver/read:", variables.size())},
                           {{"validate_shape", true}}});
    restore.inputs.push_back("^" + assign);
    variables.push_back(each);
  }
  ModelNode read = ListKeys("_saver/read", "RestoreV2", saver.prefix, variables, model);
  if (earlier) {
    save.inputs.push_back("^" + earlier->save);
    read.inputs.push_back("^" + earlier->restore);
  }
  model.nodes.insert(model.nodes.end(), {save, read, restore});
  model.saver = saver;
}

}  // namespace runnel::internal

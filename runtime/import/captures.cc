#include "runtime/import/captures.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "formats/checkpoint/reader.h"
#include "formats/tensor_decoder.h"
#include "runtime/import/saver_nodes.h"

namespace runnel::internal {
namespace {

constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

// The function that a call node calls, or nothing.
std::string_view CalleeOf(const ModelNode& node) {
  const Attr* const f = node.op.ends_with("PartitionedCall") ? node.attrs.Find("f") : nullptr;
  return f != nullptr && f->strings.size() == 1 ? std::string_view(f->strings[0]) : "";
}

// The tensors that the graph's own calls pass for what their functions capture.
std::map<int, std::string> PassedInCalls(const Model& model, const Traces& traces) {
  std::map<int, std::string> tensors;
  for (const ModelNode& node : model.nodes) {
    const auto trace = traces.find(CalleeOf(node));
    if (trace == traces.end()) continue;
    const auto& bound = trace->second->bound_inputs();
    const auto is_data = [](const std::string& input) { return !input.starts_with('^'); };
    const int64_t first = std::ranges::count_if(node.inputs, is_data) - bound.size();
    for (int i = 0; first >= 0 && i < bound.size(); ++i)
      tensors.emplace(bound[i], node.inputs[first + i]);
  }
  return tensors;
}

// The variable node that the model's own saver restores from each key. That saver is a call of a
// function of AssignVariableOp(argument, Identity(RestoreV2(prefix, keys, slices):k)).
std::map<std::string, std::string> RestoredByKey(const Model& model) {
  std::map<std::string, std::string> restored;
  if (!model.saver) return restored;
  const auto call = std::ranges::find(model.nodes, model.saver->restore, &ModelNode::name);
  const auto found =
      call != model.nodes.end() ? model.functions.find(CalleeOf(*call)) : model.functions.end();
  if (found == model.functions.end()) return restored;
  const ModelFunction& function = found->second;
  absl::flat_hash_map<std::string_view, const ModelNode*> nodes;
  absl::flat_hash_map<std::string_view, std::string_view> passed;
  for (const ModelNode& node : function.nodes) nodes[node.name] = &node;
  for (size_t i = 0; i < std::min(function.arguments.size(), call->inputs.size()); ++i)
    passed[function.arguments[i]] = call->inputs[i];
  const auto source = [&](const ModelNode* node, size_t input,
                          std::string_view op) -> const ModelNode* {
    if (node == nullptr || input >= node->inputs.size()) return nullptr;
    const auto producer = nodes.find(NodeNameOf(node->inputs[input]));
    return producer != nodes.end() && producer->second->op == op ? producer->second : nullptr;
  };
  for (const ModelNode& assign : function.nodes) {
    const ModelNode* const value =
        assign.op == "AssignVariableOp" ? source(&assign, 1, "Identity") : nullptr;
    const ModelNode* const list = source(source(value, 0, "RestoreV2"), 1, "Const");
    const Attr* const keys = list != nullptr ? list->attrs.Find("value") : nullptr;
    if (keys == nullptr || keys->tensors.size() != 1 || keys->tensors[0].dtype() != DType::kString)
      continue;
    const std::string& tensor = value->inputs[0];
    if (uint32_t k = 0; absl::SimpleAtoi(tensor.substr(tensor.rfind(':') + 1), &k) &&
                        k < keys->tensors[0].size() && passed.contains(assign.inputs[0]))
      restored[keys->tensors[0].data<std::string>()[k]] = passed[assign.inputs[0]];
  }
  return restored;
}

// The checkpoint key of each variable. The two graphs of objects are matched by their edges' names.
std::map<int, std::string> KeysOf(const proto::SavedObjectGraph& objects,
                                  const proto::TrackableObjectGraph& stored) {
  std::map<int, int> twins;
  std::set<int> taken;
  std::vector<int> order;
  const auto match = [&](int object, int twin) {
    if (object >= 0 && object < objects.nodes_size() && twin >= 0 && twin < stored.nodes_size() &&
        !twins.contains(object) && taken.insert(twin).second) {
      twins[object] = twin;
      order.push_back(object);
    }
  };
  match(0, 0);
  for (size_t i = 0; i < order.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const int object = order[i];
    absl::flat_hash_map<std::string_view, int> children;
    for (const auto& child : stored.nodes(twins[object]).children())
      children[child.local_name()] = child.node_id();
    for (const auto& child : objects.nodes(object).children()) {
      if (const auto twin = children.find(child.local_name()); twin != children.end())
        match(child.node_id(), twin->second);
    }
  }
  for (const int optimizer : std::vector(order)) {
    std::map<std::pair<int, std::string_view>, int> slots;
    for (const auto& slot : stored.nodes(twins[optimizer]).slot_variables())
      slots[{slot.original_variable_node_id(), slot.slot_name()}] = slot.slot_variable_node_id();
    for (const auto& slot : objects.nodes(optimizer).slot_variables()) {
      const auto original = twins.find(slot.original_variable_node_id());
      const auto twin =
          original != twins.end() ? slots.find({original->second, slot.slot_name()}) : slots.end();
      if (twin != slots.end()) match(slot.slot_variable_node_id(), twin->second);
    }
  }
  std::map<int, std::string> keys;
  for (const auto& [object, twin] : twins) {
    for (const auto& attribute : stored.nodes(twin).attributes()) {
      if (attribute.name() == "VARIABLE_VALUE") keys[object] = attribute.checkpoint_key();
    }
  }
  return keys;
}

absl::StatusOr<Value> ReadStoredObjects(const FileSystem& system,
                                        const std::filesystem::path& prefix) {
  FileAccess files;
  files.system = system;
  files.Allow(prefix);
  ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(prefix, &files, nullptr));
  ASSIGN_OR_RETURN(Value text, checkpoint.Read(kObjectGraphKey, ""));
  if (text.dtype() != DType::kString || text.size() != 1) return Invalid("it is not a string");
  return text;
}

// Gives each of `variables` a node that some saver restores, as far as the checkpoint has them.
void BindVariables(const proto::SavedObjectGraph& objects, std::span<const int> variables,
                   const std::filesystem::path& checkpoint, std::map<int, std::string>& tensors,
                   Model& model) {
  const std::map<std::string, std::string> restored = RestoredByKey(model);
  std::set<std::string_view> covered;
  for (const auto& [key, node] : restored) covered.insert(node);
  const auto is_covered = [&](int id) {
    return tensors.contains(id) && covered.contains(tensors[id]);
  };
  if (std::ranges::all_of(variables, is_covered)) return;

  // Restoring reports a checkpoint that is missing or damaged.
  const absl::StatusOr<Value> text = ReadStoredObjects(model.files, checkpoint);
  proto::TrackableObjectGraph stored;
  if (text.ok() && !stored.ParseFromString(*text->data<std::string>())) stored.Clear();
  const std::map<int, std::string> keys = KeysOf(objects, stored);
  std::vector<SavedNode> missed;
  for (const int id : variables) {
    const auto key = keys.find(id);
    const proto::SavedObject::Variable& variable = objects.nodes(id).variable();
    const DType dtype = DecodeType(variable.dtype());
    if (!tensors.contains(id) && key != keys.end() && restored.contains(key->second))
      tensors[id] = restored.at(key->second);
    if (!tensors.contains(id)) {
      model.nodes.push_back({tensors[id] = absl::StrCat("_object/", id),
                             "VarHandleOp",
                             {},
                             {{"dtype", dtype}, {"shape", DecodeShape(variable.shape())}}});
    }
    if (!is_covered(id) && key != keys.end())
      missed.push_back({tensors[id], SavedNode::kResource, dtype, key->second});
  }
  if (missed.empty()) return;
  if (!model.saver) {
    // A save that TensorFlow can load has every variable, and the graph of their objects.
    model.nodes.push_back({"_saver/objects", "Const", {}, {{"value", *text}}});
    missed.push_back(
        {"_saver/objects", SavedNode::kConstant, DType::kString, std::string(kObjectGraphKey)});
  }
  AddSaver(missed, model);
}

// The node that makes an object other than a variable, if it can be made.
std::optional<ModelNode> Maker(const proto::SavedObjectGraph& objects, int id,
                               std::span<const std::string> assets) {
  const proto::SavedObject& object = objects.nodes(id);
  const std::string name = absl::StrCat("_object/", id);
  if (object.has_constant()) return ModelNode{name, "Identity", {object.constant().operation()}};
  if (const size_t index = object.asset().asset_file_def_index();
      object.has_asset() && index < assets.size())
    return ModelNode{name, "Const", {}, {{"value", Value::Of<std::string>({}, {{assets[index]}})}}};
  // A table is shared by its name, so making it again finds the one that was filled.
  for (const proto::ObjectReference& child : object.children()) {
    if (child.local_name() != "_create_resource" || child.node_id() < 0 ||
        child.node_id() >= objects.nodes_size())
      continue;
    const auto& functions = objects.nodes(child.node_id()).function().concrete_functions();
    if (!functions.empty()) return CallNode(name, functions[0], {});
  }
  return std::nullopt;
}

}  // namespace

ModelNode CallNode(std::string name, const std::string& function, std::vector<std::string> inputs) {
  Attr callee(function);
  callee.kind = Attr::Kind::kFunction;
  return {std::move(name), "StatefulPartitionedCall", std::move(inputs), {{"f", callee}}};
}

std::map<int, std::string> BindCaptures(const proto::SavedObjectGraph& objects,
                                        const Traces& traces, std::span<const std::string> assets,
                                        const std::filesystem::path& checkpoint, Model& model) {
  std::map<int, std::string> tensors = PassedInCalls(model, traces);
  std::set<int> captured;
  for (const auto& [name, trace] : traces)
    captured.insert(trace->bound_inputs().begin(), trace->bound_inputs().end());
  std::vector<int> variables;
  for (int id = 0; id < objects.nodes_size(); ++id) {
    const proto::SavedObject& object = objects.nodes(id);
    if (object.has_variable()) {
      if (captured.contains(id) || !model.saver) variables.push_back(id);
    } else if (captured.contains(id) && (object.has_asset() || !tensors.contains(id))) {
      if (std::optional<ModelNode> maker = Maker(objects, id, assets))
        tensors[id] = model.nodes.emplace_back(*std::move(maker)).name;
    }
  }
  BindVariables(objects, variables, checkpoint, tensors, model);
  return tensors;
}

}  // namespace runnel::internal

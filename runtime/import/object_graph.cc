#include "runtime/import/object_graph.h"

#include <algorithm>
#include <map>
#include <vector>

#include "core/limits.h"
#include "formats/tensor_decoder.h"
#include "runtime/import/captures.h"

namespace runnel::internal {
namespace {

using Python = proto::StructuredValue;
using Items = std::vector<std::pair<std::string, const Python*>>;

// Paths grow with the depth of the objects, which a file could make as great as their number.
constexpr size_t kMaxPathLength = 512;

std::string Joined(std::string_view outer, std::string_view inner) {
  return absl::StrCat(outer, outer.empty() ? "" : ".", inner);
}

// What a container holds, in the order in which TensorFlow flattens it.
Items ItemsOf(const Python& value) {
  Items items;
  for (const auto& field : value.dict_value().fields())
    items.emplace_back(field.key(), &field.value());
  std::ranges::sort(items);
  for (const auto& field : value.named_tuple_value().values())
    items.emplace_back(field.key(), &field.value());
  for (const Python& item :
       (value.has_list_value() ? value.list_value() : value.tuple_value()).values())
    items.emplace_back(absl::StrCat(items.size()), &item);
  return items;
}

// Older files leave this to be worked out: a ragged tensor's state has its rank third.
int64_t CountComponents(const Python::TypeSpec& spec) {
  constexpr int64_t kOfSparse = 3;
  if (spec.num_flat_components() > 0) return spec.num_flat_components();
  const auto& state = spec.type_state().tuple_value().values();
  return state.size() > 2 ? std::min<int64_t>(state[2].int64_value(), kMaxRank) + 1 : kOfSparse;
}

struct Flattened {
  void Add(const std::string& name, const Python& value) {
    if (name.size() > kMaxPathLength) return;
    if (value.has_bool_value()) flags[name] = value.bool_value();

    if (value.has_type_spec_value()) {
      for (int64_t i = 0; i < std::min<int64_t>(CountComponents(value.type_spec_value()), kMaxRank);
           ++i)
        tensors.push_back({Joined(name, absl::StrCat(i))});
    } else if (value.has_tensor_spec_value() || value.has_bounded_tensor_spec_value()) {
      const auto& spec = value.has_tensor_spec_value() ? value.tensor_spec_value()
                                                       : value.bounded_tensor_spec_value();
      tensors.push_back({.name = name,
                         .dtype = DecodeType(spec.dtype()),
                         .shape = PublicSizes(DecodeShape(spec.shape()))});
    }
    for (const auto& [key, item] : ItemsOf(value)) Add(Joined(name, key), *item);
  }

  std::vector<TensorInfo> tensors;
  std::map<std::string, bool> flags;
  bool usual = true;  // Its flags have their defaults, and with no default it is not for training.
};

// A trace's inputs are a tuple of the positional arguments and a dict of the others.
Flattened InputsOf(const proto::SavedConcreteFunction& trace,
                   const proto::SavedObject::FunctionSpec& spec) {
  std::vector<std::string> names;
  Flattened defaults;
  for (const auto& [field, value] : ItemsOf(spec.fullargspec())) {
    const Items items = ItemsOf(*value);
    for (size_t i = 0; i < items.size(); ++i) {
      if (field == "args") names.push_back(items[i].second->string_value());
      if (field == "kwonlydefaults") defaults.Add(items[i].first, *items[i].second);
      if (field == "defaults" && items.size() <= names.size())
        defaults.Add(names[names.size() - items.size() + i], *items[i].second);
    }
  }

  if (spec.is_method() && !names.empty()) names.erase(names.begin());
  Flattened inputs;
  const Items both = ItemsOf(trace.canonicalized_input_signature());
  if (both.size() != 2) return inputs;
  const Items positional = ItemsOf(*both[0].second);
  for (size_t i = 0; i < positional.size(); ++i)
    inputs.Add(i < names.size() ? names[i] : absl::StrCat("args_", i), *positional[i].second);
  inputs.Add("", *both[1].second);
  for (const auto& [name, value] : inputs.flags)
    inputs.usual &= defaults.flags.contains(name) ? defaults.flags[name] == value
                                                  : !value || !name.ends_with("training");
  return inputs;
}

std::vector<TensorInfo> OutputsOf(const proto::SavedConcreteFunction& trace) {
  const Python& result = trace.output_signature();
  Flattened outputs;
  outputs.Add("", result);
  if (!result.has_dict_value() && !result.has_named_tuple_value()) {
    for (size_t i = 0; i < outputs.tensors.size(); ++i)
      outputs.tensors[i].name = absl::StrCat("output_", i);
  }
  return outputs.tensors;
}

class Importer {
 public:
  Importer(const proto::SavedObjectGraph& objects, std::span<const std::string> assets,
           const std::filesystem::path& checkpoint, Model& model)
      : objects_(objects), model_(model) {
    for (const auto& entry : objects.concrete_functions()) traces_[entry.key()] = &entry.value();
    captures_ = BindCaptures(objects, traces_, assets, checkpoint, model);
  }

  // Breadth first, so that each object goes by its shortest path.
  void Run() {
    std::vector<std::pair<int, std::string>> order = {{0, ""}};
    std::vector<bool> seen(objects_.nodes_size());
    seen[0] = true;
    for (size_t i = 0; i < order.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const auto [parent, parent_path] = order[i];
      for (const proto::ObjectReference& child : objects_.nodes(parent).children()) {
        const int id = child.node_id();
        const std::string& name = child.local_name();
        const std::string path = Joined(parent_path, name);
        const bool hidden =
            path == "signatures" || (name.starts_with('_') && !name.ends_with("__"));
        if (hidden || id < 0 || id >= objects_.nodes_size() || path.size() > kMaxPathLength)
          continue;
        const proto::SavedObject& object = objects_.nodes(id);
        if (object.has_function()) {
          const auto& names = object.function().concrete_functions();
          AddFunction(path, {names.begin(), names.end()}, object.function().function_spec());
        } else if (object.has_bare_concrete_function()) {
          const auto& bare = object.bare_concrete_function();
          AddFunction(path, {bare.concrete_function_name()}, bare.function_spec());
        } else if (!seen[id]) {
          seen[id] = true;
          order.emplace_back(id, path);
        }
      }
    }
  }

 private:
  // The path itself stands for the first usual trace, if there is one.
  void AddFunction(const std::string& path, const std::vector<std::string>& names,
                   const proto::SavedObject::FunctionSpec& spec) {
    std::vector<std::pair<size_t, Flattened>> found;
    for (size_t i = 0; i < names.size() && budget_ > 0; ++i) {
      const auto trace = traces_.find(names[i]);
      budget_ -= static_cast<int64_t>(1 + spec.ByteSizeLong() +
                                      (trace != traces_.end() ? trace->second->ByteSizeLong() : 0));
      if (trace != traces_.end()) found.emplace_back(i, InputsOf(*trace->second, spec));
    }
    std::ranges::stable_partition(found, [](const auto& each) { return each.second.usual; });
    for (size_t i = 0; i < found.size(); ++i) {
      auto& [number, inputs] = found[i];
      AddCall({i == 0 ? path : absl::StrCat(path, ".trace_", number), std::move(inputs.tensors)},
              names[number]);
    }
  }

  void AddCall(Signature signature, const std::string& name) {
    const proto::SavedConcreteFunction& trace = *traces_.at(name);
    const auto function = model_.functions.find(name);
    signature.outputs = OutputsOf(trace);
    if (function == model_.functions.end() ||
        signature.outputs.size() > function->second.results.size() ||
        signature.inputs.size() + trace.bound_inputs_size() != function->second.arguments.size() ||
        !std::ranges::all_of(trace.bound_inputs(), [&](int id) { return captures_.contains(id); }))
      return;
    ModelNode call = CallNode(absl::StrCat("_call/", model_.callables.size()), name, {});
    for (TensorInfo& input : signature.inputs) {
      input.tensor = call.inputs.emplace_back(absl::StrCat(call.name, "/", call.inputs.size()));
      const PartialShape shape = FromPublicSizes(input.shape);
      model_.nodes.push_back(
          {input.tensor, "Placeholder", {}, {{"dtype", input.dtype}, {"shape", shape}}});
    }
    for (const int id : trace.bound_inputs()) call.inputs.push_back(captures_.at(id));
    for (size_t i = 0; i < signature.outputs.size(); ++i)
      signature.outputs[i].tensor = absl::StrCat(call.name, ":", i);
    model_.nodes.push_back(std::move(call));
    for (auto* tensors : {&signature.inputs, &signature.outputs})
      std::ranges::sort(*tensors, {}, &TensorInfo::name);
    model_.callables.push_back(std::move(signature));
  }

  const proto::SavedObjectGraph& objects_;
  Model& model_;
  Traces traces_;
  std::map<int, std::string> captures_;
  // In bytes of traces. Any number of paths may lead to one, and each has nodes of its own.
  int64_t budget_ = 16 << 20;
};

}  // namespace

void ImportObjectGraph(const proto::SavedObjectGraph& objects, std::span<const std::string> assets,
                       const std::filesystem::path& checkpoint, Model& model) {
  if (!objects.nodes().empty()) Importer(objects, assets, checkpoint, model).Run();
}

}  // namespace runnel::internal

#include "runtime/import/graph_def.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"
#include "core/limits.h"
#include "formats/tensor_decoder.h"
#include "runtime/import/call_module.h"
#include "runtime/import/constant.h"

namespace runnel::internal {
namespace {

using Kind = Attr::Kind;
template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// Up to this version, a Placeholder had no way to say "a scalar", and an empty shape meant "any".
constexpr int kLastProducerWithoutScalarPlaceholders = 21;

// Real nodes have a few dozen at most. Attributes are found by a linear search.
constexpr int kMaxAttrsPerNode = 1000;

Attr Broken(const absl::Status& status) {
  Attr attr(std::string(status.message()));
  attr.kind = Kind::kBroken;
  return attr;
}

// Attributes nest through functions, no deeper than the parser lets messages nest.
class GraphImporter {
 public:
  explicit GraphImporter(int producer) : producer_(producer) {}

  absl::StatusOr<std::vector<ModelNode>> Nodes(Repeated<proto::NodeDef>& defs, bool in_function) {
    std::vector<ModelNode> nodes;
    nodes.reserve(defs.size());
    for (proto::NodeDef& def : defs) {
      if (def.attr_size() > kMaxAttrsPerNode) {
        return PastLimit("node \"", def.name(), "\" has ", def.attr_size(),
                         " attributes, above the limit of ", kMaxAttrsPerNode);
      }
      ModelNode node{.name = std::move(*def.mutable_name()), .op = std::move(*def.mutable_op())};
      node.inputs.assign(std::make_move_iterator(def.mutable_input()->begin()),
                         std::make_move_iterator(def.mutable_input()->end()));
      if (proto::TensorProto* tensor = node.op == "Const" ? LargeFill(def) : nullptr) {
        RewriteAsFill(*tensor, in_function, node, nodes);
      } else {
        node.attrs = Attributes(*def.mutable_attr());
      }
      if (node.op == "Placeholder") ForgetLegacyShape(node);
      if (node.op == "Const") HoldIfLarge(node.attrs);
      nodes.push_back(std::move(node));
    }
    return nodes;
  }

  absl::StatusOr<ModelFunction> Function(proto::FunctionDef& def) {
    ModelFunction function;
    for (const auto& argument : def.signature().input_arg()) {
      function.arguments.push_back(argument.name());
    }
    absl::flat_hash_map<std::string_view, std::string_view> returned;
    for (const auto& entry : def.ret()) returned[entry.key()] = entry.value();
    for (const auto& result : def.signature().output_arg()) {
      const auto found = returned.find(result.name());
      if (found == returned.end()) return Invalid("result \"", result.name(), "\" has no tensor");
      function.result_names.push_back(result.name());
      function.results.emplace_back(found->second);
    }
    for (const auto& entry : def.control_ret()) function.effects.push_back(entry.value());
    ASSIGN_OR_RETURN(function.nodes, Nodes(*def.mutable_node_def(), true));
    return function;
  }

 private:
  static proto::TensorProto* LargeFill(proto::NodeDef& def) {
    for (proto::AttrEntry& entry : *def.mutable_attr()) {
      if (entry.key() == "value" && TensorDecoder::IsLargeFill(entry.value().tensor())) {
        return entry.mutable_value()->mutable_tensor();
      }
    }
    return nullptr;
  }

  // Turns the Const `node` into a Fill of two new constants, so that its elements take memory only
  // if a Run needs them. Both ops call their output "output".
  void RewriteAsFill(proto::TensorProto& tensor, bool in_function, ModelNode& node,
                     std::vector<ModelNode>& nodes) {
    const Shape shape = *DecodeShape(tensor.tensor_shape());
    tensor.clear_tensor_shape();
    const std::vector<std::string> controls = std::exchange(node.inputs, {});
    const auto add_input = [&](std::string_view suffix, DType dtype, Attr value) {
      const std::string name = absl::StrCat(node.name, suffix);
      nodes.push_back({name, "Const", controls, {{"dtype", dtype}, {"value", std::move(value)}}});
      node.inputs.push_back(in_function ? name + ":output:0" : name);
    };
    add_input("/_fill_dims", DType::kInt64, Value::Of({shape.rank()}, shape.dims()));
    add_input("/_fill_value", DecodeType(tensor.dtype()), Tensor(tensor));
    node.op = "Fill";
    node.attrs = {{"T", DecodeType(tensor.dtype())}, {"index_type", DType::kInt64}};
  }

  void ForgetLegacyShape(ModelNode& node) const {
    const Attr* shape = node.attrs.Find("shape");
    if (producer_ <= kLastProducerWithoutScalarPlaceholders && shape != nullptr &&
        *shape == Attr(PartialShape(Shape()))) {
      node.attrs.Set("shape", PartialShape());
    }
  }

  Attrs Attributes(Repeated<proto::AttrEntry>& entries) {
    std::vector<Attrs::Entry> attrs;
    attrs.reserve(entries.size());
    // Backwards, since the last of a map's equal keys counts, and Attrs finds the first.
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      if (entry->key().starts_with('_') && entry->key() != "_output_shapes") continue;
      attrs.emplace_back(std::move(*entry->mutable_key()), Attribute(*entry->mutable_value()));
    }
    return attrs.empty() ? Attrs() : Attrs(std::move(attrs));
  }

  Attr Attribute(proto::AttrValue& value) {
    switch (value.value_case()) {
      case proto::AttrValue::kList: {
        Attr list = List(*value.mutable_list());
        list.is_list = list.kind != Kind::kBroken;
        return list;
      }
      case proto::AttrValue::kS:
        return std::move(*value.mutable_s());
      case proto::AttrValue::kI:
        return value.i();
      case proto::AttrValue::kF:
        return value.f();
      case proto::AttrValue::kB:
        return value.b();
      case proto::AttrValue::kType:
        return DecodeType(value.type());
      case proto::AttrValue::kShape:
        return DecodeShape(value.shape());
      case proto::AttrValue::kTensor:
        return Tensor(*value.mutable_tensor());
      case proto::AttrValue::kPlaceholder: {
        Attr placeholder(value.placeholder());
        placeholder.kind = Kind::kPlaceholder;
        return placeholder;
      }
      case proto::AttrValue::kFunc:
        return Functions({value.mutable_func()});
      default:
        return {};
    }
  }

  Attr List(proto::AttrValue::ListValue& list) {
    if (!list.s().empty()) return std::vector<std::string>(list.s().begin(), list.s().end());
    if (!list.i().empty()) return std::vector<int64_t>(list.i().begin(), list.i().end());
    if (!list.f().empty()) return std::vector<float>(list.f().begin(), list.f().end());
    if (!list.func().empty()) {
      return Functions({list.mutable_func()->pointer_begin(), list.mutable_func()->pointer_end()});
    }
    Attr attr;
    if (!list.b().empty()) {
      attr.kind = Kind::kBool;
      attr.ints.assign(list.b().begin(), list.b().end());
    } else if (!list.type().empty()) {
      attr.kind = Kind::kType;
      for (const int type : list.type()) attr.ints.push_back(static_cast<int>(DecodeType(type)));
    } else if (!list.shape().empty()) {
      attr.kind = Kind::kShape;
      for (const auto& shape : list.shape()) attr.shapes.push_back(DecodeShape(shape));
    } else if (!list.tensor().empty()) {
      attr.kind = Kind::kTensor;
      for (proto::TensorProto& tensor : *list.mutable_tensor()) {
        Attr one = Tensor(tensor);
        if (one.kind == Kind::kBroken) return one;
        attr.tensors.push_back(std::move(one.tensors[0]));
      }
    }
    return attr;
  }

  Attr Tensor(proto::TensorProto& tensor) {
    absl::StatusOr<Value> value = tensors_.Decode(tensor);
    return value.ok() ? Attr(*std::move(value)) : Broken(value.status());
  }

  Attr Functions(const std::vector<proto::NameAttrList*>& functions) {
    const auto bound = std::make_shared<CallAttrs>();
    Attr attr = Attr::Native(bound);
    attr.kind = Kind::kFunction;
    for (proto::NameAttrList* function : functions) {
      attr.strings.push_back(function->name());
      bound->each.push_back(Attributes(*function->mutable_attr()));
    }
    const auto empty = [](const Attrs& attrs) { return attrs.entries().empty(); };
    if (std::ranges::all_of(bound->each, empty))
      attr.native = nullptr;  // So that equal calls compare so.
    return attr;
  }

  const int producer_;
  TensorDecoder tensors_;
};

void TranslateModules(Model& model) {
  std::vector<ModelNode*> calls;
  const auto find = [&](std::vector<ModelNode>& nodes) {
    for (ModelNode& node : nodes) {
      if (node.op == "XlaCallModule") calls.push_back(&node);
    }
  };
  find(model.nodes);
  for (auto& [name, function] : model.functions) find(function.nodes);
  if (&TranslateCallModules != nullptr) {
    TranslateCallModules(calls, model);
    return;
  }
  for (ModelNode* const call : calls)
    call->attrs.Set(
        "f", Broken(Unsupported("this build leaves StableHLO out; link //runtime/stablehlo")));
}

}  // namespace

absl::StatusOr<Model> ImportGraphDef(proto::GraphDef& graph) {
  if (graph.node().empty()) return Invalid("there are no nodes, so this is no TensorFlow graph");
  int64_t count = graph.node_size();
  for (const auto& function : graph.library().function()) count += function.node_def_size();
  if (count > kMaxNodes) {
    return PastLimit("the graph has ", count, " nodes, above the limit of ", kMaxNodes);
  }

  GraphImporter importer(graph.versions().producer());
  Model model;
  ASSIGN_OR_RETURN(model.nodes, importer.Nodes(*graph.mutable_node(), false));
  for (proto::FunctionDef& def : *graph.mutable_library()->mutable_function()) {
    const std::string& name = def.signature().name();
    absl::StatusOr<ModelFunction> function = importer.Function(def);
    if (!function.ok()) return Within(function.status(), "function \"", name, "\"");
    model.functions.emplace(name, *std::move(function));
  }
  TranslateModules(model);
  return model;
}

}  // namespace runnel::internal

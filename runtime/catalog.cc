#include "runtime/catalog.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "runtime/lower/lower.h"
#include "runtime/lower/structure.h"
#include "runtime/suggest.h"

namespace runnel::internal {
namespace {

bool IsPlaceholder(const ModelNode& node) {
  return StructureOf(node.op).role == NodeRole::kPlaceholder;
}

DType TypeAttr(const ModelNode& node, std::string_view name, int index = 0) {
  const Attr* attr = node.attrs.Find(name);
  if (attr == nullptr || attr->kind != Attr::Kind::kType) return DType::kInvalid;
  const size_t position = attr->is_list ? index : 0;
  return position < attr->ints.size() ? static_cast<DType>(attr->ints[position]) : DType::kInvalid;
}

PartialShape ShapeAttr(const ModelNode& node, std::string_view name, int index = 0) {
  const Attr* attr = node.attrs.Find(name);
  return attr != nullptr && index < std::ssize(attr->shapes) ? attr->shapes[index] : std::nullopt;
}

// Whether a node that nothing reads looks like a result, and not like housekeeping.
bool LooksLikeOutput(const Model& model, const ModelNode& node) {
  const NodeRole role = StructureOf(node.op).role;
  if (role != NodeRole::kNone) {
    return role != NodeRole::kConst && role != NodeRole::kPlaceholder && role != NodeRole::kNoOp &&
           role != NodeRole::kSwitch && role != NodeRole::kExit && !node.name.starts_with("save/");
  }
  const Op* op = FindModelOp(model, node.op);
  return (op == nullptr || (op->flags & (kHasEffect | kRefOutput)) == 0) && !node.inputs.empty() &&
         !absl::StrContains(node.op, "Summary") && !absl::StrContains(node.op, "Initialized");
}

// The signatures, and then the first few functions.
std::string NamesOf(const Model& model) {
  constexpr size_t kMaxFunctions = 8;
  std::vector<std::string_view> names;
  names.reserve(model.signatures.size() + kMaxFunctions + 1);
  for (const Signature& signature : model.signatures) names.push_back(signature.name);
  for (size_t i = 0; i < std::min(model.callables.size(), kMaxFunctions + 1); ++i)
    names.push_back(i < kMaxFunctions ? std::string_view(model.callables[i].name) : "...");
  return names.empty() ? "none" : absl::StrJoin(names, ", ");
}

}  // namespace

absl::StatusOr<Catalog> Catalog::Make(const Model& model, const std::string& signature) {
  ASSIGN_OR_RETURN(Scope scope, Scope::Make(model, nullptr));
  Catalog catalog(std::move(scope));
  if (!signature.empty()) {
    RETURN_IF_ERROR(catalog.FindSignature(signature).status());
    catalog.default_ = signature;
  } else if (model.signatures.size() == 1) {
    catalog.default_ = model.signatures[0].name;
  } else if (const Signature* serving = catalog.Declared("serving_default")) {
    catalog.default_ = serving->name;
  } else if (const Signature* call = catalog.Declared("__call__");
             call != nullptr && model.signatures.empty()) {
    catalog.default_ = call->name;
  }
  return catalog;
}

const Signature* Catalog::Declared(std::string_view name) const {
  for (const auto* all : {&scope_.model().signatures, &scope_.model().callables}) {
    const auto found = std::ranges::find(*all, name.empty() ? default_ : name, &Signature::name);
    if (found != all->end()) return &*found;
  }
  return nullptr;
}

absl::StatusOr<Signature> Catalog::FindSignature(std::string_view name) const {
  if (const Signature* declared = Declared(name)) return *declared;
  if (name.empty() && scope_.model().signatures.empty()) return Guess();
  return Failure(absl::StatusCode::kNotFound, "the model has no signature \"",
                 name.empty() ? "serving_default" : name, "\"; it has: ", NamesOf(scope_.model()));
}

Signature Catalog::Guess() const {
  const Model& model = scope_.model();
  const std::span<const ModelNode> nodes =
      scope_.nodes().first(model.nodes.size() - model.added_nodes);
  std::vector<bool> read(scope_.size());
  for (const ModelNode& node : nodes) {
    for (const std::string& input : node.inputs) {
      if (const auto edge = scope_.Resolve(input); edge.ok()) read[edge->vertex] = true;
    }
  }
  // What the saver is fed, and what reads that, is housekeeping.
  const std::string_view prefix = model.saver ? NodeNameOf(model.saver->prefix) : "";
  const auto saves = [&](const ModelNode& node) {
    const auto is_prefix = [&](std::string_view tensor) { return NodeNameOf(tensor) == prefix; };
    return model.saver && (node.name == prefix || node.name.ends_with("/Read/ReadVariableOp") ||
                           std::ranges::any_of(node.inputs, is_prefix));
  };
  // Each type may take a pass over the graph, and a long list is no use to a person anyway.
  constexpr size_t kMaxTypedOutputs = 32;
  Signature guess;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const std::string& name = nodes[i].name;
    if (saves(nodes[i])) continue;
    if (IsPlaceholder(nodes[i])) {
      guess.inputs.push_back(Describe(name, {i, 0}));
    } else if (!read[i] && LooksLikeOutput(model, nodes[i])) {
      guess.outputs.push_back(guess.outputs.size() < kMaxTypedOutputs ? Describe(name, {i, 0})
                                                                      : TensorInfo{name, name});
    }
  }
  return guess;
}

absl::StatusOr<Edge> Catalog::Resolve(std::string_view name, std::string_view signature,
                                      Use use) const {
  std::vector<std::string_view> keys;
  if (const Signature* declared = Declared(signature)) {
    const bool feed = use == Use::kFeed;
    for (const auto* list : {feed ? &declared->inputs : &declared->outputs,
                             feed ? &declared->outputs : &declared->inputs}) {
      for (const TensorInfo& info : *list) {
        if (info.name == name) return scope_.Resolve(info.tensor);
        keys.push_back(info.name);
      }
    }
  } else if (!signature.empty()) {
    return FindSignature(signature).status();
  }
  absl::StatusOr<Edge> edge = scope_.Resolve(name);
  if (edge.ok() && edge->index == Edge::kControl)
    return Invalid("\"", name, "\" is no tensor name");
  if (!absl::IsNotFound(edge.status())) return edge;
  std::string hint = SuggestAmong(name, keys);
  if (hint.empty()) {
    std::vector<std::string_view> nodes;
    for (const ModelNode& node : scope_.nodes()) nodes.push_back(node.name);
    hint = SuggestAmong(name.substr(0, name.rfind(':')), nodes);
  }
  if (hint.empty() && !keys.empty())
    hint = "; the signature's keys are: " + absl::StrJoin(keys, ", ");
  if (const Model& model = scope_.model();
      keys.empty() && model.signatures.size() + model.callables.size() > 0)
    hint += "; to use a key, name one of the signatures: " + NamesOf(model);
  return Failure(absl::StatusCode::kNotFound, edge.status().message(), hint);
}

std::map<int, std::string> Catalog::KeysOfInputs(std::string_view signature) const {
  std::map<int, std::string> keys;
  const Signature* const declared = Declared(signature);
  if (declared == nullptr) return keys;
  for (const TensorInfo& input : declared->inputs) {
    if (const auto edge = scope_.Resolve(input.tensor); edge.ok()) keys[edge->vertex] = input.name;
  }
  return keys;
}

DType Catalog::DTypeOf(Edge edge) const {
  const std::span<const ModelNode> nodes = scope_.nodes();
  const ModelNode& node = nodes[edge.vertex];
  if (IsPlaceholder(node)) return TypeAttr(node, "dtype");
  Selection selection{.fetches = {edge}};
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (IsPlaceholder(nodes[i])) selection.feeds.push_back({{i, 0}, TypeAttr(nodes[i], "dtype")});
  }
  if (const auto graph = Lower(scope_, selection); graph.ok()) return graph->outputs[0].dtype();
  for (const std::string_view name : {"output_types", "component_types", "Tout", "dtype"}) {
    if (const DType dtype = TypeAttr(node, name, edge.index); dtype != DType::kInvalid)
      return dtype;
  }
  return DType::kInvalid;
}

PartialShape Catalog::RequiredShape(Edge edge) const {
  const ModelNode& node = scope_.nodes()[edge.vertex];
  return node.op.starts_with("Placeholder") ? ShapeAttr(node, "shape") : std::nullopt;
}

TensorInfo Catalog::Describe(std::string name, Edge edge) const {
  const ModelNode& node = scope_.nodes()[edge.vertex];
  TensorInfo info{std::move(name),
                  edge.index == 0 ? node.name : absl::StrCat(node.name, ":", edge.index),
                  DTypeOf(edge)};
  PartialShape shape = RequiredShape(edge);
  if (!shape) shape = ShapeAttr(node, "_output_shapes", edge.index);
  info.shape = PublicSizes(shape);
  return info;
}

}  // namespace runnel::internal

#include "runtime/lower/scope.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/limits.h"
#include "runtime/lower/structure.h"

namespace runnel::internal {

const Op* FindModelOp(const Model& model, std::string_view name) {
  if (const auto custom = model.custom_ops.find(name); custom != model.custom_ops.end())
    return custom->second.get();
  return name.starts_with('_') ? nullptr : FindOp(name);
}

bool IsSupported(const Model& model, std::string_view op) {
  return StructureOf(op).role != NodeRole::kNone || FindModelOp(model, op) != nullptr ||
         model.functions.contains(op);
}

absl::StatusOr<Scope> Scope::Make(const Model& model, const ModelFunction* function) {
  Scope scope;
  scope.model_ = &model;
  scope.is_function_ = function != nullptr;
  scope.nodes_ = function != nullptr ? function->nodes : model.nodes;
  scope.vertices_.reserve(scope.nodes_.size());
  const auto add = [&](std::string_view name) {
    if (scope.vertices_.try_emplace(name, scope.size()).second) return absl::OkStatus();
    return Invalid("two nodes are called \"", name, "\"");
  };
  for (const ModelNode& node : scope.nodes_) RETURN_IF_ERROR(add(node.name));
  if (function != nullptr) {
    for (const std::string& argument : function->arguments) RETURN_IF_ERROR(add(argument));
  }
  return scope;
}

absl::StatusOr<Edge> Scope::Resolve(std::string_view input) const {
  std::string_view text = input;
  const bool control = absl::ConsumePrefix(&text, "^");
  const size_t colon = is_function_ ? text.find(':') : text.rfind(':');
  const auto found = vertices_.find(text.substr(0, colon));
  if (found == vertices_.end())
    return Failure(absl::StatusCode::kNotFound, "no tensor \"", input, "\" in the graph");
  Edge edge{found->second, control ? Edge::kControl : 0};
  if (control || colon == std::string_view::npos) return edge;

  std::string_view output;
  std::string_view number = text.substr(colon + 1);
  if (is_function_ && !IsArgument(edge.vertex)) {
    std::tie(output, number) =
        std::pair<std::string_view, std::string_view>(absl::StrSplit(number, ':'));
    if (number.empty()) number = "0";
  }
  if (!absl::SimpleAtoi(number, &edge.index) || edge.index < 0 || edge.index >= kMaxOutputs) {
    return Invalid("\"", input, "\" is no tensor name; write node:index");
  }
  if (!output.empty()) {
    ASSIGN_OR_RETURN(edge.index, OutputIndex(nodes_[edge.vertex], output, edge.index));
  }
  return edge;
}

absl::StatusOr<int> Scope::OutputIndex(const ModelNode& node, std::string_view name,
                                       int index) const {
  if (StructureOf(node.op).role != NodeRole::kNone) {
    return name == "output_true" || name == "value_index" ? 1 : index;
  }
  if (const Op* op = FindModelOp(*model_, node.op)) {
    RETURN_IF_ERROR(op->parsed.status());
    const absl::StatusOr<int> position = op->parsed->OutputIndex(node.attrs, name, index);
    return position.ok() ? position
                         : Within(position.status(), "\"", node.name, "\" (", node.op, ")");
  }
  const auto function = model_->functions.find(node.op);
  if (function == model_->functions.end()) return 0;  // The op is reported as unknown.
  const std::vector<std::string>& names = function->second.result_names;
  return static_cast<int>(std::ranges::find(names, name) - names.begin()) + index;
}

}  // namespace runnel::internal

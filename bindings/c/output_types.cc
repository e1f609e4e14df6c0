#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "bindings/c/graph.h"
#include "runtime/lower/scope.h"
#include "runtime/lower/structure.h"

namespace runnel::capi {
namespace {

using internal::NodeRole;
using Types = std::vector<int>;

constexpr int kReference = TF_FLOAT_REF - TF_FLOAT;

// The first of these attributes that the node has.
Types Declared(const TF_Operation& oper, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const internal::Attr* attr = oper.attrs.Find(name);
    if (attr != nullptr && attr->kind == internal::Attr::Kind::kType)
      return {attr->ints.begin(), attr->ints.end()};
  }
  return {};
}

absl::StatusOr<Types> OfKernel(const TF_Operation& oper, const internal::Op& op,
                               const Types& inputs) {
  RETURN_IF_ERROR(op.parsed.status());
  // A TensorArray's flow, its last input, is a float32 to TensorFlow and the list itself here.
  const bool array = op.name.starts_with("TensorArray");
  std::vector<DType> dtypes;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const bool handle = inputs[i] > kReference && op.parsed->TakesResource(i);
    dtypes.push_back(handle ? DType::kResource : static_cast<DType>(inputs[i] % kReference));
  }
  if (array && dtypes.size() > 1) dtypes.back() = DType::kVariant;
  ASSIGN_OR_RETURN(dtypes, op.parsed->Bind(oper.attrs, dtypes));
  if (array) std::ranges::replace(dtypes, DType::kVariant, DType::kFloat32);
  Types types;
  for (const DType dtype : dtypes) types.push_back(static_cast<int>(dtype));
  if ((op.flags & internal::kRefOutput) != 0)
    types[0] = inputs.empty() ? Declared(oper, {"dtype"})[0] + kReference : inputs[0];
  return types;
}

absl::StatusOr<Types> TypesOf(const internal::Model& model, const TF_Operation& oper) {
  Types inputs;
  for (const TF_Output& input : oper.inputs) inputs.push_back(TF_OperationOutputType(input));
  const internal::StructuralOp structure = internal::StructureOf(oper.def.op());
  if (structure.role == NodeRole::kNone) {
    if (const internal::Op* op = FindModelOp(model, oper.def.op()))
      return OfKernel(oper, *op, inputs);
    return Invalid("Runnel lacks the op");
  }
  if (std::ssize(inputs) < structure.min_inputs) return Invalid("it has too few inputs");
  for (int& type : inputs) type = oper.def.op().starts_with("Ref") ? type : type % kReference;
  switch (structure.role) {
    case NodeRole::kConst:
    case NodeRole::kPlaceholder:
      if (Types types = Declared(oper, {"dtype"}); types.size() == 1) return types;
      return Invalid("attribute \"dtype\" is missing");
    case NodeRole::kNoOp:
      return Types();
    case NodeRole::kCall:
    case NodeRole::kIf:
    case NodeRole::kCase:
      return Declared(oper, {"Tout"});
    case NodeRole::kSwitch:
      return Types(2, inputs[0]);
    case NodeRole::kMerge:
      return Types{std::ranges::max(inputs), TF_INT32};  // A loop's back edge has no type yet.
    default:
      return inputs;
  }
}

Types Guess(const TF_Operation& oper) {
  Types types = Declared(
      oper, {"output_types", "component_types", "Tout", "dtypes", "out_type", "dtype", "T"});
  if (types.empty()) types.push_back(0);
  return types;
}

}  // namespace

void InferTypes(const internal::Model& model, std::span<const std::unique_ptr<TF_Operation>> added,
                bool strict) {
  absl::flat_hash_set<const TF_Operation*> unseen;
  for (const auto& oper : added) unseen.insert(oper.get());
  std::vector<std::pair<TF_Operation*, size_t>> stack;
  for (const auto& root : added) {
    if (unseen.erase(root.get()) > 0) stack.emplace_back(root.get(), 0);
    while (!stack.empty()) {
      auto& [oper, next] = stack.back();
      if (next < oper->inputs.size()) {
        TF_Operation* const input = oper->inputs[next++].oper;
        if (!input->def.op().ends_with("NextIteration") && unseen.erase(input) > 0)
          stack.emplace_back(input, 0);
        continue;
      }
      const absl::StatusOr<Types> types = TypesOf(model, *oper);
      if (strict && !types.ok())
        Throw(internal::Within(types.status(), "node \"", oper->def.name(), "\" (", oper->def.op(),
                               ")"));
      oper->output_types = types.ok() ? *types : Guess(*oper);
      stack.pop_back();
    }
  }
}

}  // namespace runnel::capi

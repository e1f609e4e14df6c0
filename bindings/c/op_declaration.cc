#include "bindings/c/op_declaration.h"

#include "runtime/lower/scope.h"
#include "runtime/lower/structure.h"

namespace runnel::capi {

using Kind = internal::Attr::Kind;

int OutputLength(const TF_Operation& oper, std::string_view name) {
  // Calls and control flow have one list of outputs, if any.
  if (internal::StructureOf(oper.def.op()).role != internal::NodeRole::kNone && name == "output")
    return oper.def.op().ends_with("Merge") ? 1 : static_cast<int>(oper.output_types.size());
  const internal::Op* op = internal::FindModelOp({}, oper.def.op());
  if (op == nullptr || !op->parsed.ok())
    Throw(Invalid("op ", oper.def.op(), " has no list of outputs called \"", name, "\""));
  return Unwrap(op->parsed->OutputLength(oper.attrs, name));
}

Kind ListKind(const TF_Operation& oper, std::string_view name) {
  const internal::Op* op = internal::FindModelOp({}, oper.def.op());
  const Kind declared = op != nullptr && op->parsed.ok() ? op->parsed->ListKind(name) : Kind::kNone;
  if (declared != Kind::kNone) return declared;
  // Calls, control flow and the ops that Runnel lacks follow TensorFlow's habits of naming.
  if (name.starts_with('T') || name.ends_with("types")) return Kind::kType;
  return name.ends_with("shapes") ? Kind::kShape : Kind::kNone;
}

}  // namespace runnel::capi

#include "kernels/state/resource.h"

#include "kernels/environment.h"

namespace runnel::internal {

std::string SharedName(OpBuilder& op) {
  // What eager TensorFlow writes for a resource that is not to be shared.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const std::string& shared = op.String("shared_name");
  return shared.empty() || shared == kAnonymous ? std::string(op.node_name()) : shared;
}

void DeclareResource(OpBuilder& op, std::string_view kind, absl::FunctionRef<Handle()> make) {
  const std::string key = absl::StrCat(kind, ":", op.String("container"), ":", SharedName(op));
  op.Known(0, Value::OfHandle(DType::kResource, op.environment().resources.FindOrMake(key, make)));
}

absl::Status ExpectOneHandle(const OpBuilder& op) {
  if (op.shape(0).size() == 1) return absl::OkStatus();
  return Invalid("the handle must be a scalar but is ", op.shape(0));
}

}  // namespace runnel::internal

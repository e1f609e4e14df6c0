#include "kernels/state/variable.h"

namespace runnel::internal {

absl::StatusOr<Variable*> Variable::Of(const Handle& handle) {
  auto* variable = dynamic_cast<Variable*>(handle.get());
  if (variable == nullptr) return Invalid("the resource is not a variable");
  return variable;
}

absl::Status Variable::CheckInitialized() const {
  if (value_.has_value()) return absl::OkStatus();
  return Failure(absl::StatusCode::kFailedPrecondition, "variable \"", name_,
                 "\" has no value; run its initializer first, or use a frozen graph or SavedModel");
}

absl::StatusOr<Value> Variable::Read() const {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckInitialized());
  return value_;
}

absl::Status Variable::Assign(Value value) {
  if (value.dtype() != dtype_) {
    return Invalid("variable \"", name_, "\" is ", dtype_, " but the value is ", value.dtype());
  }
  const std::lock_guard lock(mutex_);
  value_ = std::move(value);
  version_.fetch_add(1, std::memory_order_release);
  return absl::OkStatus();
}

absl::Status Variable::Update(Allocator* allocator,
                              absl::FunctionRef<absl::Status(const Value&)> change) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckInitialized());
  if (!value_.exclusive()) {
    ASSIGN_OR_RETURN(value_, value_.Copy(allocator));
  }
  version_.fetch_add(1, std::memory_order_release);
  return change(value_);
}

}  // namespace runnel::internal

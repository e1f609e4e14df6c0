// How ops name the Session's resources, and get at them.

#ifndef RUNNEL_KERNELS_STATE_RESOURCE_H_
#define RUNNEL_KERNELS_STATE_RESOURCE_H_

#include <string>
#include <string_view>

#include "kernels/op.h"

namespace runnel::internal {

// The node's `shared_name` attribute, or else its own name.
std::string SharedName(OpBuilder& op);

// Declares output 0 as the resource of this `kind` in the node's `container` with its SharedName().
// `make` makes it if the Session has none yet.
void DeclareResource(OpBuilder& op, std::string_view kind, absl::FunctionRef<Handle()> make);

// Fails unless input 0 is a single handle.
absl::Status ExpectOneHandle(const OpBuilder& op);

// The T that input 0 refers to in every Run, or null.
template <class T>
T* ConstantResource(const OpBuilder& op) {
  const Value* handle = op.constant(0);
  if (handle == nullptr || handle->size() != 1) return nullptr;
  return dynamic_cast<T*>(handle->data<Handle>()->get());
}

// A kernel that calls `body(call, resource)` with the T that input 0 refers to.
template <class T, class Body>
absl::StatusOr<Kernel> WithResource(const OpBuilder& op, Body body) {
  RETURN_IF_ERROR(ExpectOneHandle(op));
  return [body = std::move(body)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(T* const resource, T::Of(*call.in<Handle>(0)));
    return body(call, *resource);
  };
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_RESOURCE_H_

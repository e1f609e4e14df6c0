// Optionals, in which conditionals that were traced for gradients return what only one branch
// computes. One is a list with an element for each component: a list that holds just that tensor.

#include "kernels/list/operands.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> FromValue(OpBuilder& op) {
  op.Supplied(0, {DType::kVariant, Shape()});
  return [count = op.input_count()](const Call& call) -> absl::Status {
    TensorList& optional = NewList(call, 0, {.dtype = DType::kVariant, .grows = true});
    for (int i = 0; i < count; ++i) {
      const Value component = call.Input(i);
      auto box = std::make_shared<TensorList>(
          TensorList::Options{.dtype = component.dtype(), .grows = true});
      RETURN_IF_ERROR(box->Set(0, component.shape(), component.data(), call.allocator()));
      const Handle handle = std::move(box);
      RETURN_IF_ERROR(optional.Set(i, {}, &handle, call.allocator()));
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> HasValue(OpBuilder& op) {
  op.Output(0, {});
  return [](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const optional, ListAt(call, 0, DType::kVariant));
    *call.out<bool>(0) = optional->length() > 0;
    return absl::OkStatus();
  };
}

absl::StatusOr<Value> Element(const TensorList& list, int64_t index) {
  const TensorList::Item item = list.Get(index).value_or(TensorList::Item());
  if (item.shape == nullptr) return Invalid("the optional has no value");
  return Value::Borrow(list.options().dtype, *item.shape, item.data);
}

absl::StatusOr<Kernel> GetValue(OpBuilder& op) {
  for (int i = 0; i < op.output_count(); ++i) op.Dynamic(i);
  return [dtypes = op.Ints("output_types")](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const optional, ListAt(call, 0, DType::kVariant));
    for (int i = 0; i < std::ssize(dtypes); ++i) {
      ASSIGN_OR_RETURN(const Value handle, Element(*optional, i));
      if (handle.size() != 1) return Invalid("the input is not an optional");
      ASSIGN_OR_RETURN(const TensorList* const box,
                       TensorList::Of(*handle.data<Handle>(), static_cast<DType>(dtypes[i])));
      ASSIGN_OR_RETURN(const Value component, Element(*box, 0));
      ASSIGN_OR_RETURN(Value copy, component.Copy(call.allocator()));
      call.Set(i, std::move(copy));
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"OptionalNone", "-> optional: variant", FromValue},
    {"OptionalFromValue",
     "components: Toutput_types -> optional: variant; Toutput_types: list(type)", FromValue,
     kAnyShape},
    {"OptionalHasValue", "optional: variant -> has_value: bool", HasValue, kAnyShape},
    {"OptionalGetValue", "optional: variant -> components: output_types; output_types: list(type)",
     GetValue, kAnyShape},
};

}  // namespace

OpTable OptionalOps() { return kOps; }

}  // namespace runnel::internal

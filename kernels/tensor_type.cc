#include "kernels/tensor_type.h"

namespace runnel::internal {
namespace {

template <class T>
std::optional<T> IfEqual(const std::optional<T>& a, const std::optional<T>& b) {
  return a == b ? a : std::nullopt;
}

}  // namespace

bool operator==(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.shape == b.shape &&
         (a.list && b.list ? *a.list == *b.list : a.list == b.list);
}

TensorType TypeOf(const Value& value) {
  TensorType type{value.dtype(), value.shape()};
  if (value.dtype() == DType::kVariant && value.shape().rank() == 0) {
    if (const auto* list = dynamic_cast<const ListObject*>(value.data<Handle>()->get())) {
      type.list = std::make_shared<ListType>(list->type());
    }
  }
  return type;
}

ListType Either(const ListType& a, const ListType& b) {
  return {.length = IfEqual(a.length, b.length),
          .element = IfEqual(a.blank ? b.element : a.element, b.blank ? a.element : b.element),
          .blank = a.blank && b.blank};
}

TensorType Either(const TensorType& a, const TensorType& b) {
  TensorType type{a.dtype, IfEqual(a.shape, b.shape)};
  if (a.list && b.list) type.list = std::make_shared<ListType>(Either(*a.list, *b.list));
  return type;
}

}  // namespace runnel::internal

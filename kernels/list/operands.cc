#include "kernels/list/operands.h"

#include <memory>

#include "core/limits.h"

namespace runnel::internal {
namespace {

absl::StatusOr<TensorList*> ListIn(const Call& call, int input, DType dtype) {
  const Shape& shape = call.shape(input);
  if (shape.size() != 1) return Invalid("the list must be a scalar but is ", shape);
  return TensorList::Of(*call.in<Handle>(input), dtype);
}

TensorList& Supply(const Call& call, int output, const std::shared_ptr<TensorList>& list) {
  call.Set(output, Value::OfHandle(DType::kVariant, list));
  return *list;
}

}  // namespace

ListType ListTypeOf(const OpBuilder& op, int input) {
  return op.type(input).list != nullptr ? *op.type(input).list : ListType();
}

void DeclareList(OpBuilder& op, int output, ListType type) {
  op.Supplied(output, {DType::kVariant, Shape(), std::make_shared<ListType>(std::move(type))});
}

absl::StatusOr<const TensorList*> ListAt(const Call& call, int input, DType dtype) {
  return ListIn(call, input, dtype);
}

absl::StatusOr<TensorList*> ForwardList(const Call& call, int input, DType dtype) {
  ASSIGN_OR_RETURN(TensorList* const list, ListIn(call, input, dtype));
  ASSIGN_OR_RETURN(Value value, call.Take(input));
  if (!value.exclusive() || value.data<Handle>()->use_count() > 1 || value.shape().rank() > 0) {
    return &Supply(call, 0, std::make_shared<TensorList>(*list));
  }
  call.Set(0, std::move(value));
  return list;
}

TensorList& NewList(const Call& call, int output, TensorList::Options options) {
  return Supply(call, output, std::make_shared<TensorList>(std::move(options)));
}

absl::StatusOr<int64_t> ScalarAt(const Call& call, int input) {
  const Shape& shape = call.shape(input);
  if (shape.size() != 1) return Invalid("input ", input, " must be a scalar but is ", shape);
  return *call.in<int32_t>(input);
}

absl::StatusOr<PartialShape> DecodeElementShape(const Value& sizes) {
  const Indices elements(sizes.dtype(), sizes.data());
  if (sizes.shape().rank() == 0 && elements[0] == -1) return std::nullopt;
  if (sizes.shape().rank() != 1 || sizes.size() > kMaxRank) {
    return Invalid("element_shape must be -1 or a vector of sizes, but is ", sizes.shape());
  }
  Shape shape;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (elements[axis] < -1) return Invalid("element_shape has the size ", elements[axis]);
    shape.Append(elements[axis]);
  }
  return shape;
}

absl::StatusOr<PartialShape> ElementShapeAt(const Call& call, int input) {
  return input == kNoInput ? std::nullopt : DecodeElementShape(call.Input(input));
}

}  // namespace runnel::internal

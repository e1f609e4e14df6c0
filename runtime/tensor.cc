#include "runnel/tensor.h"

#include "runtime/boundary.h"

namespace runnel {

using internal::AtBoundary;
using internal::Invalid;
using internal::Shape;
using internal::TensorAccess;
using internal::Throw;
using internal::Unwrap;
using internal::Value;

namespace {

Shape CheckedShape(DType dtype, const std::vector<int64_t>& sizes) {
  if (dtype == DType::kResource || dtype == DType::kVariant)
    Throw(Invalid("a Tensor cannot be of type ", dtype));
  Shape shape(sizes);
  Unwrap(CheckShape(dtype, shape));
  return shape;
}

}  // namespace

Tensor::Tensor(DType dtype, const std::vector<int64_t>& shape)
    : Tensor(AtBoundary([&] {
        return TensorAccess::Wrap(Unwrap(Value::Zeros(dtype, CheckedShape(dtype, shape))));
      })) {}

Tensor Tensor::Borrow(DType dtype, const std::vector<int64_t>& shape, const void* data,
                      size_t bytes) {
  return AtBoundary([&] {
    Value value = Value::Borrow(dtype, CheckedShape(dtype, shape), data);
    if (bytes % internal::SizeOf(dtype) != 0)
      Throw(Invalid(bytes, " bytes are no whole number of ", dtype, " elements"));
    if (value.bytes() != bytes) {
      Throw(Invalid("shape ", value.shape(), " has ", value.size(), " elements but ",
                    bytes / internal::SizeOf(dtype), " were given"));
    }
    return TensorAccess::Wrap(std::move(value));
  });
}

DType Tensor::dtype() const { return value_ ? value_->dtype() : DType::kInvalid; }
size_t Tensor::size() const { return dtype() != DType::kInvalid ? value_->size() : 0; }
size_t Tensor::bytes() const { return size() * internal::SizeOf(dtype()); }
const void* Tensor::data() const { return value_ ? value_->data() : nullptr; }

std::span<const int64_t> Tensor::shape() const {
  return dtype() != DType::kInvalid ? value_->shape().dims() : std::span<const int64_t>();
}

void* Tensor::mutable_data() {
  if (dtype() == DType::kInvalid) return nullptr;
  if (value_.use_count() > 1 || !value_->exclusive()) {
    *this = AtBoundary([&] { return TensorAccess::Wrap(Unwrap(value_->Copy())); });
  }
  return value_->data();
}

void Tensor::Expect(DType wanted) const {
  if (dtype() != wanted || wanted == DType::kInvalid)
    Throw(Invalid("the tensor is ", dtype(), ", not ", wanted));
}

}  // namespace runnel

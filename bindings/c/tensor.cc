#include "bindings/c/tensor.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "core/limits.h"

using namespace runnel;            // NOLINT(google-build-using-namespace)
using namespace runnel::internal;  // NOLINT(google-build-using-namespace)

namespace {

size_t BytesOf(DType dtype, const Shape& shape) {
  return shape.size() * (dtype == DType::kString ? sizeof(TF_TString) : SizeOf(dtype));
}

// Throws unless `length` bytes can hold it.
Shape CheckedShape(DType dtype, const int64_t* dims, int rank, size_t length) {
  if (rank < 0 || dtype == DType::kResource || dtype == DType::kVariant)
    Throw(Invalid("there is no such tensor"));
  Shape shape(std::span(dims, rank));
  Unwrap(CheckShape(dtype, shape));
  if (length < BytesOf(dtype, shape))
    Throw(Invalid(length, " bytes are too few for ", dtype, shape));
  return shape;
}

}  // namespace

namespace runnel::capi {

Tensor ToTensor(const TF_Tensor* tensor) {
  if (tensor == nullptr) Throw(Invalid("a tensor is null"));
  const auto& [dtype, shape, data, bytes] = *tensor;
  if (dtype != DType::kString && reinterpret_cast<uintptr_t>(data.get()) % SizeOf(dtype) == 0) {
    return TensorAccess::Wrap(Value::Borrow(dtype, shape, data.get()));
  }
  Value copy = Unwrap(Value::Allocate(dtype, shape));
  if (dtype == DType::kString) {
    const auto* strings = static_cast<const TF_TString*>(data.get());
    std::transform(
        strings, strings + shape.size(), copy.data<std::string>(), [](const TF_TString& string) {
          return std::string(TF_StringGetDataPointer(&string), TF_StringGetSize(&string));
        });
  } else {
    std::memcpy(copy.data(), data.get(), copy.bytes());
  }
  return TensorAccess::Wrap(std::move(copy));
}

TF_Tensor FromTensor(Tensor tensor) {
  const Shape shape(tensor.shape());
  TF_Tensor result{tensor.dtype(), shape, nullptr, BytesOf(tensor.dtype(), shape)};
  if (tensor.dtype() != DType::kString) {
    const auto owner = std::make_shared<Tensor>(std::move(tensor));
    result.data = {owner, owner->mutable_data()};
    return result;
  }
  auto* strings = new TF_TString[tensor.size()]();
  result.data = {strings, [count = tensor.size()](TF_TString* all) {
                   for (size_t i = 0; i < count; ++i) TF_StringDealloc(all + i);
                   delete[] all;
                 }};
  for (const std::string& element : tensor.values<std::string>()) {
    TF_StringCopy(strings, element.data(), element.size());
    if (TF_StringGetSize(strings++) != element.size()) throw std::bad_alloc();
  }
  return result;
}

}  // namespace runnel::capi

size_t TF_DataTypeSize(TF_DataType type) {
  const auto dtype = static_cast<DType>(type);
  return IsBoxed(dtype) ? 0 : SizeOf(dtype);
}

TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int rank, void* data, size_t length,
                        void (*deallocator)(void*, size_t, void*), void* argument) {
  return capi::Report(nullptr, [&] {
    std::shared_ptr<void> owner(data, [=](void* bytes) {
      if (deallocator != nullptr) deallocator(bytes, length, argument);
    });
    const auto dtype = static_cast<DType>(type);
    Shape shape = CheckedShape(dtype, dims, rank, length);
    return new TF_Tensor{dtype, std::move(shape), std::move(owner), length};
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int rank, size_t length) {
  static constexpr std::align_val_t kAligned{kAlignment};
  void* const data =
      length <= kMaxTensorBytes ? ::operator new(length, kAligned, std::nothrow) : nullptr;
  if (data == nullptr) return nullptr;
  if (type == TF_STRING) std::memset(data, 0, length);
  const auto release = [](void* bytes, size_t, void*) { ::operator delete(bytes, kAligned); };
  return TF_NewTensor(type, dims, rank, data, length, release, nullptr);
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return static_cast<TF_DataType>(tensor->dtype);
}
int TF_NumDims(const TF_Tensor* tensor) { return tensor->shape.rank(); }
int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < tensor->shape.rank() ? tensor->shape[axis] : -1;
}
int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->shape.size(); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->bytes; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->data.get(); }

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int rank, TF_Status* status) {
  capi::Report(status, [&] {
    const auto dtype = static_cast<DType>(type);
    const size_t bytes = BytesOf(from->dtype, from->shape);
    const Shape shape = CheckedShape(dtype, dims, rank, bytes);
    if (IsBoxed(dtype) || IsBoxed(from->dtype) || BytesOf(dtype, shape) != bytes) {
      Throw(Invalid("cannot view ", from->dtype, from->shape, " as ", dtype, shape));
    }
    *to = {dtype, shape, from->data, bytes};
  });
}

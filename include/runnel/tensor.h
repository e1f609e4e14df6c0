#ifndef RUNNEL_TENSOR_H_
#define RUNNEL_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runnel/dtype.h"
#include "runnel/export.h"

namespace runnel {
namespace internal {
class Value;
struct TensorAccess;
}  // namespace internal

// A dense, row-major array. Copies are cheap and behave as independent values: elements are shared
// until one copy asks to write. A Tensor may outlive the Session and Runtime that made it.
// Const methods are safe from any number of threads.
class RUNNEL_API Tensor {
 public:
  // No tensor: its dtype is kInvalid and it has no elements.
  Tensor() = default;

  // Zeros, or empty strings.
  Tensor(DType dtype, const std::vector<int64_t>& shape);

  // A view of the caller's elements, which must stay valid and unchanged while a Run reads them.
  // Runnel never writes to them, and keeps no reference once the Run returns.
  template <class T>
  static Tensor Borrow(const std::vector<int64_t>& shape, std::span<const T> values) {
    return Borrow(kDTypeOf<T>, shape, values.data(), values.size_bytes());
  }
  static Tensor Borrow(DType dtype, const std::vector<int64_t>& shape, const void* data,
                       size_t bytes);

  // A tensor with its own copy of `values`.
  template <class T>
  static Tensor Copy(const std::vector<int64_t>& shape, std::span<const T> values) {
    Tensor tensor = Borrow(shape, values);
    tensor.mutable_data();
    return tensor;
  }

  template <class T>
  static Tensor Scalar(const T& value) {
    return Copy<T>({}, {&value, 1});
  }

  DType dtype() const;
  std::span<const int64_t> shape() const;
  size_t size() const;   // The number of elements.
  size_t bytes() const;  // Their total size. The elements of a string tensor are std::string.

  // The elements. Throws if T is not the tensor's type.
  template <class T>
  std::span<const T> values() const {
    Expect(kDTypeOf<T>);
    return {static_cast<const T*>(data()), size()};
  }
  const void* data() const;

  // The elements, for writing: copies them first if they are borrowed or shared. Do not write
  // through the result after copying the Tensor.
  template <class T>
  std::span<T> mutable_values() {
    Expect(kDTypeOf<T>);
    return {static_cast<T*>(mutable_data()), size()};
  }
  void* mutable_data();

 private:
  friend struct internal::TensorAccess;

  void Expect(DType wanted) const;

  std::shared_ptr<internal::Value> value_;
};

}  // namespace runnel

#endif  // RUNNEL_TENSOR_H_

#include "bindings/python/arrays.h"

// NumPy's own interface costs a fraction of DLPack's or the buffer protocol's, and has strings.
#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runnel/error.h"

namespace runnel::python {
namespace {

namespace nb = nanobind;

constexpr std::pair<DType, int> kTypes[] = {
    {DType::kFloat32, NPY_FLOAT32},     {DType::kInt32, NPY_INT32},
    {DType::kInt64, NPY_INT64},         {DType::kFloat64, NPY_FLOAT64},
    {DType::kBool, NPY_BOOL},           {DType::kUint8, NPY_UINT8},
    {DType::kInt8, NPY_INT8},           {DType::kInt16, NPY_INT16},
    {DType::kUint16, NPY_UINT16},       {DType::kUint32, NPY_UINT32},
    {DType::kUint64, NPY_UINT64},       {DType::kFloat16, NPY_FLOAT16},
    {DType::kComplex64, NPY_COMPLEX64}, {DType::kComplex128, NPY_COMPLEX128},
    {DType::kString, NPY_OBJECT},       {DType::kBFloat16, NPY_FLOAT32}};

int NumPyType(DType dtype) {
  const auto* found = std::ranges::find(kTypes, PlainType(dtype), &std::pair<DType, int>::first);
  if (found != std::end(kTypes)) return found->second;
  throw Error(ErrorCode::kUnimplemented, "NumPy has no " + std::string(DTypeName(dtype)));
}

PyArrayObject* AsArray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object Checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

// Row-major. Around `data`, or with elements of its own if that is null.
nb::object NewArray(const Tensor& like, void* data) {
  static_assert(std::is_same_v<npy_intp, int64_t>);
  const int rank = static_cast<int>(like.shape().size());
  const int type = NumPyType(like.dtype());
  return Checked(data != nullptr ? PyArray_SimpleNewFromData(rank, like.shape().data(), type, data)
                                 : PyArray_SimpleNew(rank, like.shape().data(), type));
}

std::optional<Tensor> CopyStrings(PyArrayObject* array, const std::vector<int64_t>& shape) {
  Tensor tensor(DType::kString, shape);
  auto* const* next = static_cast<PyObject* const*>(PyArray_DATA(array));
  for (std::string& element : tensor.mutable_values<std::string>()) {
    const nb::handle item = *next++;
    if (!item.is_valid() || !nb::isinstance<nb::bytes>(item)) return std::nullopt;
    const auto bytes = nb::borrow<nb::bytes>(item);
    element.assign(bytes.c_str(), bytes.size());
  }
  return tensor;
}

}  // namespace

void ImportNumPy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

std::optional<Tensor> ViewArray(nb::handle value, DType dtype) {
  // A subclass, such as a masked array, may mean more than its elements say.
  if (!PyArray_CheckExact(value.ptr())) return std::nullopt;
  PyArrayObject* const array = AsArray(value);
  const auto has_type = [&](int type) { return PyArray_EquivTypenums(PyArray_TYPE(array), type); };
  if (dtype == DType::kInvalid) {
    const auto* own = std::ranges::find_if(kTypes, has_type, &std::pair<DType, int>::second);
    if (own == std::end(kTypes)) return std::nullopt;
    dtype = own->first;
  }
  if (!has_type(NumPyType(dtype)) || !PyArray_ISCARRAY_RO(array)) return std::nullopt;

  const std::vector<int64_t> shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  if (dtype == DType::kString) return CopyStrings(array, shape);
  if (dtype != DType::kBFloat16)
    return Tensor::Borrow(dtype, shape, PyArray_DATA(array), PyArray_NBYTES(array));
  Tensor narrow(dtype, shape);
  const auto* wide = static_cast<const float*>(PyArray_DATA(array));
  for (BFloat16& element : narrow.mutable_values<BFloat16>()) element = BFloat16(*wide++);
  return narrow;
}

nb::object ToArray(Tensor tensor) {
  if (tensor.dtype() == DType::kString) {
    nb::object array = NewArray(tensor, nullptr);
    auto* next = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
    for (const std::string& element : tensor.values<std::string>())
      *next++ = nb::bytes(element.data(), element.size()).release().ptr();
    return array;
  }
  if (tensor.dtype() == DType::kBFloat16) {
    nb::object array = NewArray(tensor, nullptr);
    auto* next = static_cast<float*>(PyArray_DATA(AsArray(array)));
    for (const BFloat16 element : tensor.values<BFloat16>()) *next++ = static_cast<float>(element);
    return array;
  }
  auto* const owned = new Tensor(std::move(tensor));
  nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  nb::object array = NewArray(*owned, owned->mutable_data());
  if (PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace runnel::python

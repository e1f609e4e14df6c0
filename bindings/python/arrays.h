// NumPy arrays as Tensors, and back. All of this needs the GIL.

#ifndef RUNNEL_BINDINGS_PYTHON_ARRAYS_H_
#define RUNNEL_BINDINGS_PYTHON_ARRAYS_H_

#include <nanobind/nanobind.h>

#include <optional>

#include "runnel/tensor.h"

namespace runnel::python {

// Before anything else here.
void ImportNumPy();

// `value` as a Tensor of `dtype`, or of its own type if that is kInvalid. None unless it is an
// aligned, row-major array of the type that ToArray() gives for `dtype`. Numbers are borrowed, so
// `value` outlives the result.
std::optional<Tensor> ViewArray(nanobind::handle value, DType dtype);

// An array that owns the tensor's elements, and shares them with nothing. Strings become bytes
// objects, and bfloat16, which NumPy lacks, becomes float32.
nanobind::object ToArray(Tensor tensor);

}  // namespace runnel::python

#endif  // RUNNEL_BINDINGS_PYTHON_ARRAYS_H_

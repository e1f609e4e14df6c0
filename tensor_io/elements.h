// The elements of a tensor of any type, as numbers and as text.

#ifndef RUNNEL_TENSOR_IO_ELEMENTS_H_
#define RUNNEL_TENSOR_IO_ELEMENTS_H_

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runnel/tensor.h"

namespace runnel::io {

// Holds any element but a string exactly, 64-bit integers included.
using Number = std::complex<long double>;

bool IsFloating(DType dtype);  // Real or complex.
bool IsComplex(DType dtype);

Number NumberAt(const Tensor& tensor, size_t i);

// Rounds to a floating type, but throws rather than overflow, drop a fraction or drop an imaginary
// part.
void SetNumber(Tensor& tensor, size_t i, Number number);

// As programs and spreadsheets write one: "-1", "+2.5E-1", "nan", "Infinity", "TRUE".
std::optional<Number> ParseNumber(std::string_view text);

// A string's bytes, or the shortest text that reads back as the same number.
std::string TextAt(const Tensor& tensor, size_t i);

// The same, with a string quoted and escaped.
std::string QuotedAt(const Tensor& tensor, size_t i);

// `tensor` as `dtype`, by the rules of SetNumber(). Strings and numbers do not convert.
Tensor Convert(const Tensor& tensor, DType dtype);

std::string ShapeText(std::span<const int64_t> shape);  // "[?,3]".
std::string TypeText(const Tensor& tensor);             // "float32[2,3]".
std::string IndexText(const Tensor& tensor, size_t i);  // Where element `i` is: "[1,0]".

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_ELEMENTS_H_

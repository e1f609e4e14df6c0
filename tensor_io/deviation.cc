#include "tensor_io/deviation.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "tensor_io/elements.h"

namespace runnel::io {
namespace {

bool IsNan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }
bool IsFinite(Number x) { return std::isfinite(x.real()) && std::isfinite(x.imag()); }

// The length of the rows that have a top class, or 0.
size_t ClassesOf(const Tensor& tensor) {
  const bool has_rows = !IsComplex(tensor.dtype()) && tensor.shape().size() >= 2;
  return has_rows && tensor.shape().back() > 1 ? tensor.shape().back() : 0;
}

// Of the row that starts at element `first`. A tie goes to the earlier, and NaN beats any number.
size_t TopClass(const Tensor& tensor, size_t first, size_t classes) {
  size_t top = 0;
  long double highest = NumberAt(tensor, first).real();
  for (size_t i = 1; i < classes && !std::isnan(highest); ++i) {
    const long double score = NumberAt(tensor, first + i).real();
    if (score <= highest) continue;
    top = i;
    highest = score;
  }
  return top;
}

bool EqualAt(const Tensor& a, const Tensor& b, size_t i) {
  return a.dtype() == DType::kString ? a.values<std::string>()[i] == b.values<std::string>()[i]
                                     : NumberAt(a, i) == NumberAt(b, i);
}

}  // namespace

void Deviation::Add(const Tensor& actual, const Tensor& reference) {
  floating_ = IsFloating(reference.dtype());
  const size_t size = reference.size();
  const size_t stride = floating_ ? ClassesOf(reference) : 1;
  const size_t count = stride > 0 ? size / stride : 0;
  compared_ += static_cast<int64_t>(count);
  if (!std::ranges::equal(actual.shape(), reference.shape())) {
    squared_error_ = INFINITY;
    if (!floating_ && size == 0) ++compared_;
    return;
  }
  if (floating_) AddErrors(actual, reference);
  for (size_t i = 0; i < count; ++i) {
    const bool agrees =
        floating_ ? TopClass(actual, i * stride, stride) == TopClass(reference, i * stride, stride)
                  : EqualAt(actual, reference, i);
    agreed_ += agrees ? 1 : 0;
  }
}

void Deviation::AddErrors(const Tensor& actual, const Tensor& reference) {
  for (size_t i = 0, size = reference.size(); i < size; ++i) {
    const Number a = NumberAt(actual, i);
    const Number r = NumberAt(reference, i);
    if (IsFinite(a) && IsFinite(r)) {
      squared_error_ += std::norm(a - r);
      squared_norm_ += std::norm(r);
    } else if (a != r && !(IsNan(a) && IsNan(r))) {
      squared_error_ = INFINITY;
    }
  }
}

std::optional<double> Deviation::relative_error() const {
  if (!floating_) return std::nullopt;
  return squared_error_ == 0 ? 0 : static_cast<double>(std::sqrt(squared_error_ / squared_norm_));
}

std::optional<double> Deviation::agreement() const {
  if (compared_ == 0) return std::nullopt;
  return static_cast<double>(agreed_) / static_cast<double>(compared_);
}

}  // namespace runnel::io

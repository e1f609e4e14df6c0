#include "tensor_io/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "tensor_io/elements.h"

namespace runnel::io {
namespace {

// By how much element `i` is outside the tolerance. Not positive if it agrees.
long double Excess(const Tensor& actual, const Tensor& expected, size_t i, double rtol,
                   double atol) {
  if (actual.dtype() == DType::kString) {
    return actual.values<std::string>()[i] == expected.values<std::string>()[i] ? 0 : 1;
  }
  const Number a = NumberAt(actual, i);
  const Number e = NumberAt(expected, i);
  const auto is_nan = [](Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); };
  if (a == e || (is_nan(a) && is_nan(e))) return 0;
  const long double error = std::abs(a - e);
  if (!std::isfinite(error)) return std::numeric_limits<long double>::infinity();
  return IsFloating(actual.dtype()) ? error - (atol + rtol * std::abs(e)) : error;
}

}  // namespace

std::optional<std::string> Difference(const Tensor& actual, const Tensor& expected, double rtol,
                                      double atol) {
  if (actual.dtype() != expected.dtype() || !std::ranges::equal(actual.shape(), expected.shape())) {
    return absl::StrCat("it is ", TypeText(actual), ", not ", TypeText(expected));
  }
  size_t count = 0;
  size_t worst = 0;
  long double worst_excess = 0;
  for (size_t i = 0, size = actual.size(); i < size; ++i) {
    const long double excess = Excess(actual, expected, i, rtol, atol);
    if (excess > 0) ++count;
    if (excess > worst_excess) {
      worst = i;
      worst_excess = excess;
    }
  }
  if (count == 0) return std::nullopt;
  return absl::StrCat(count, " of ", actual.size(), " elements differ; the worst is at ",
                      IndexText(actual, worst), ": ", QuotedAt(actual, worst), ", expected ",
                      QuotedAt(expected, worst));
}

}  // namespace runnel::io

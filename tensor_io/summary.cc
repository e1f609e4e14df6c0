#include "tensor_io/summary.h"

#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "tensor_io/elements.h"

namespace runnel::io {
namespace {

// A summary shows a tensor whole up to this size, and else this many entries at each end of each
// dimension.
constexpr size_t kMaxWholeSize = 100;
constexpr int64_t kEdge = 3;

// Appends the `size` elements from `first` on, which span dimensions `axis` and later.
void AppendNested(const Tensor& tensor, size_t axis, size_t first, size_t size, std::string& text) {
  if (axis == tensor.shape().size()) {
    text += QuotedAt(tensor, first);
    return;
  }
  const int64_t count = tensor.shape()[axis];
  const bool innermost = axis + 1 == tensor.shape().size();
  const int64_t edge = axis + 2 < tensor.shape().size() ? 1 : kEdge;
  text += '[';
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) text += innermost ? ", " : ",\n" + std::string(axis + 1, ' ');
    if (tensor.size() > kMaxWholeSize && i == edge && count > 2 * edge) {
      text += "...";
      i = count - edge - 1;
    } else {
      AppendNested(tensor, axis + 1, first + i * (size / count), size / count, text);
    }
  }
  text += ']';
}

std::string Statistics(const Tensor& tensor) {
  std::optional<size_t> lowest;
  std::optional<size_t> highest;
  size_t nans = 0;
  long double sum = 0;
  for (size_t i = 0; i < tensor.size(); ++i) {
    const long double x = NumberAt(tensor, i).real();
    nans += std::isnan(x) ? 1 : 0;
    if (std::isnan(x)) continue;
    sum += x;
    if (!lowest || x < NumberAt(tensor, *lowest).real()) lowest = i;
    if (!highest || x > NumberAt(tensor, *highest).real()) highest = i;
  }
  if (!lowest || !highest) return ", all nan";
  return absl::StrCat(", min ", TextAt(tensor, *lowest), ", max ", TextAt(tensor, *highest), " at ",
                      IndexText(tensor, *highest), ", mean ",
                      static_cast<double>(sum / (tensor.size() - nans)),
                      nans > 0 ? absl::StrCat(", ", nans, " nan") : "");
}

}  // namespace

std::string Summary(const Tensor& tensor) {
  std::string text = TypeText(tensor);
  if (tensor.size() == 0) return text;
  if (tensor.size() > kMaxWholeSize && tensor.dtype() != DType::kString &&
      !IsComplex(tensor.dtype())) {
    text += Statistics(tensor);
  }
  text += tensor.shape().size() > 1 ? '\n' : ' ';
  AppendNested(tensor, 0, 0, tensor.size(), text);
  return text;
}

}  // namespace runnel::io

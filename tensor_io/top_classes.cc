#include "tensor_io/top_classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "absl/strings/str_format.h"
#include "tensor_io/cells.h"
#include "tensor_io/csv_rows.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {

TopClasses Top(const Tensor& scores, int64_t count, std::span<const std::string> labels) {
  if (scores.shape().empty()) Refuse("it is one number, and not a score for each class");
  const int64_t classes = scores.shape().back();
  if (!labels.empty() && std::ssize(labels) != classes)
    Refuse("it has ", classes, " classes, but there are ", labels.size(), " labels");
  std::vector<int64_t> shape(scores.shape().begin(), scores.shape().end());
  shape.back() = count = std::min(count, classes);
  TopClasses top{Tensor(labels.empty() ? DType::kInt64 : DType::kString, shape),
                 Tensor(scores.dtype(), shape)};
  const Tensor doubles = Convert(scores, DType::kFloat64);
  std::vector<int64_t> order(classes);
  for (size_t first = 0, next = 0; first < scores.size(); first += classes) {
    const std::span<const double> row = doubles.values<double>().subspan(first, classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {}, [&](int64_t i) {
      return std::tuple(std::isnan(row[i]), std::isnan(row[i]) ? 0 : -row[i], i);
    });
    for (const int64_t chosen : std::span(order).first(count)) {
      if (labels.empty()) {
        top.classes.mutable_values<int64_t>()[next] = chosen;
      } else {
        top.classes.mutable_values<std::string>()[next] = labels[chosen];
      }
      SetNumber(top.scores, next++, row[chosen]);
    }
  }
  return top;
}

std::string TopText(const TopClasses& top) {
  std::string text;
  const size_t count = top.scores.shape().back();
  for (size_t i = 0; i < top.scores.size(); ++i) {
    if (i % count == 0 && top.scores.size() > count)
      absl::StrAppend(&text, "row ", i / count, "\n");
    absl::StrAppendFormat(&text, "%12.6g  %s\n",
                          static_cast<double>(NumberAt(top.scores, i).real()),
                          TextAt(top.classes, i));
  }
  return text;
}

std::vector<std::string> ReadLabels(const std::filesystem::path& path,
                                    const std::string& encoding) {
  return Within(path.string(), [&] {
    const std::string text = DecodeText(ReadFile(path), encoding);
    ExpectUtf8(text);
    const ReadAt read = InMemory(text);
    RowReader reader(read, kWholeLines);
    std::vector<std::string> labels;
    while (const CsvRow* row = reader.Next()) labels.emplace_back(Trim(row->cells[0]));
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    if (labels.empty()) Refuse("there is no label in it");
    return labels;
  });
}

}  // namespace runnel::io

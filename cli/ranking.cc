#include "cli/ranking.h"

#include <algorithm>

#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"

namespace runnel::cli {

Ranking::Ranking(const Flags& flags) : count_(flags.top) {
  if (flags.labels.empty()) return;
  labels_ = io::ReadLabels(flags.labels, flags.reading.encoding);
  count_ = std::max<int64_t>(count_, 1);
}

// A quantized classifier's scores are bytes. Wider integers are classes or counts already.
bool Ranking::Covers(DType dtype) const {
  return count_ > 0 && ((io::IsFloating(dtype) && !io::IsComplex(dtype)) ||
                        PlainType(dtype) == DType::kUint8 || PlainType(dtype) == DType::kInt8);
}

io::TopClasses Ranking::Top(const std::string& output, const Tensor& scores) const {
  return io::Within(absl::StrCat("cannot rank \"", output, "\""),
                    [&] { return io::Top(scores, count_, labels_); });
}

}  // namespace runnel::cli

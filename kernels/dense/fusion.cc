#include "kernels/dense/fusion.h"

#include <algorithm>

namespace runnel::internal {

absl::StatusOr<Value> FromPanels(const Value& panels) {
  ASSIGN_OR_RETURN(Value plain, Value::Allocate(DType::kFloat32, panels.shape()));
  const int64_t width = Simd().panel_width;
  const int64_t columns = panels.shape().back();
  const int64_t depth = panels.shape().outer();
  const float* from = panels.data<float>();
  for (int64_t n = 0; n < columns; n += width) {
    for (int64_t k = 0; k < depth; ++k, from += width)
      std::copy_n(from, width, plain.data<float>() + k * columns + n);
  }
  return plain;
}

}  // namespace runnel::internal

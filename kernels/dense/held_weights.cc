#include "kernels/dense/held_weights.h"

#include "kernels/dense/fusion.h"
#include "kernels/dense/gemm.h"

namespace runnel::internal {

bool HeldWeights::Suits(const Value& value) {
  // Smaller ones are quicker with their scale folded in, and a second copy of them costs little.
  constexpr size_t kMinBytes = size_t{256} << 10;
  return value.dtype() == DType::kFloat32 && value.bytes() >= kMinBytes &&
         value.shape().rank() >= 2 && value.shape().back() % Simd().panel_width == 0;
}

absl::StatusOr<Value> HeldWeights::Plain() const {
  const std::lock_guard lock(mutex_);
  return in_panels_ ? FromPanels(value_) : value_;
}

absl::StatusOr<Value> HeldWeights::Panels(const Environment& environment) const {
  const std::lock_guard lock(mutex_);
  if (in_panels_) return value_;
  ASSIGN_OR_RETURN(const Value panels,
                   Value::Allocate(DType::kFloat32, shape_, environment.allocator));
  PackMatrix({value_.data<float>(), shape_.back(), 1}, shape_.outer(), shape_.back(),
             panels.data<float>(), Threads(environment.pool));
  in_panels_ = true;
  return value_ = panels;
}

}  // namespace runnel::internal

#include "kernels/held_weights.h"

namespace runnel::internal {

bool HeldWeights::IsLarge(const TensorType& type) {
  // Smaller ones are quicker with their scale folded in, and a second copy of them costs little.
  constexpr int64_t kMinElements = 64 << 10;
  return type.dtype == DType::kFloat32 && type.shape->rank() >= 2 &&
         type.shape->size() >= kMinElements;
}

absl::StatusOr<Value> HeldWeights::Plain() const {
  const std::lock_guard lock(mutex_);
  return PlainLocked();
}

absl::StatusOr<Value> HeldWeights::PlainLocked() const {
  return Unpack({.dtype = DType::kFloat32, .shape = shape_, .storage = storage_}, value_, nullptr);
}

absl::StatusOr<Value> HeldWeights::In(
    const Storage& storage, absl::FunctionRef<absl::StatusOr<Value>(const Value&)> pack) const {
  const std::lock_guard lock(mutex_);
  if (storage_ != storage) {
    ASSIGN_OR_RETURN(const Value plain, PlainLocked());
    ASSIGN_OR_RETURN(value_, pack(plain));
    storage_ = storage;
  }
  return value_;
}

}  // namespace runnel::internal

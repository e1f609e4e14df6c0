#ifndef RUNNEL_KERNELS_HELD_WEIGHTS_H_
#define RUNNEL_KERNELS_HELD_WEIGHTS_H_

#include <mutex>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "kernels/tensor_type.h"

namespace runnel::internal {

// A large float32 constant of a model, which is in memory once: as the file has it, or else in the
// Storage that its kernels want, from which it can be had again exactly. Thread-safe.
class HeldWeights {
 public:
  static constexpr std::string_view kAttrType = "HeldWeights";

  // Whether a second copy of a constant of `type` is worth avoiding.
  static bool IsLarge(const TensorType& type);

  explicit HeldWeights(Value plain) : shape_(plain.shape()), value_(std::move(plain)) {}

  const Shape& shape() const { return shape_; }

  absl::StatusOr<Value> Plain() const;

  // The elements in `storage`, which `pack` makes of the plain ones unless they are held so
  // already.
  absl::StatusOr<Value> In(const Storage& storage,
                           absl::FunctionRef<absl::StatusOr<Value>(const Value&)> pack) const;

 private:
  absl::StatusOr<Value> PlainLocked() const;

  const Shape shape_;
  mutable std::mutex mutex_;
  mutable Value value_;      // Guarded by mutex_.
  mutable Storage storage_;  // Guarded by mutex_.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_HELD_WEIGHTS_H_

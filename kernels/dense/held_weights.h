#ifndef RUNNEL_KERNELS_DENSE_HELD_WEIGHTS_H_
#define RUNNEL_KERNELS_DENSE_HELD_WEIGHTS_H_

#include <mutex>

#include "core/status.h"
#include "core/value.h"
#include "kernels/environment.h"

namespace runnel::internal {

// A large float32 constant of a model, which is in memory once: as the file has it, or else in the
// GEMM's panels, from which it can be had again exactly. Thread-safe.
class HeldWeights {
 public:
  // Whether `value` is worth holding so, and fills whole panels.
  static bool Suits(const Value& value);

  explicit HeldWeights(Value plain) : shape_(plain.shape()), value_(std::move(plain)) {}

  const Shape& shape() const { return shape_; }

  absl::StatusOr<Value> Plain() const;

  // The same shape, with the elements in another order.
  absl::StatusOr<Value> Panels(const Environment& environment) const;

 private:
  const Shape shape_;
  mutable std::mutex mutex_;
  mutable Value value_;
  mutable bool in_panels_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_HELD_WEIGHTS_H_

#ifndef RUNNEL_KERNELS_STATE_VARIABLE_H_
#define RUNNEL_KERNELS_STATE_VARIABLE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/fair_shared_mutex.h"
#include "core/value.h"

namespace runnel::internal {

// A resource variable or a reference variable. Readers share its Value and never see it change: a
// writer works in place only when no reader is left. Thread-safe.
class Variable final : public Object {
 public:
  // How much an update changes. One of a few rows costs far less than a copy, so it holds new
  // readers back and waits for the present ones, for about as long as the copy would take.
  enum class Extent { kWhole, kRows };

  Variable(std::string name, DType dtype, PartialShape shape)
      : name_(std::move(name)), dtype_(dtype), shape_(std::move(shape)) {}

  // The variable that `handle` refers to.
  static absl::StatusOr<Variable*> Of(const Handle& handle);

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  const PartialShape& declared_shape() const { return shape_; }

  // Grows with each write.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  // Whether it has had an update of some rows since it was last assigned.
  bool live() const { return live_.load(std::memory_order_relaxed); }

  // Fails if nothing has been assigned.
  absl::StatusOr<Value> Read() const;

  // `value` is owned.
  absl::Status Assign(Value value);

  // Calls `change` with elements that it may overwrite, and with the variable locked.
  absl::Status Update(Extent extent, Allocator* allocator,
                      absl::FunctionRef<absl::Status(const Value&)> change);

  // The same for a few variables at once. Fails if one is there twice.
  static absl::Status UpdateAll(
      std::span<Variable* const> variables, Extent extent, Allocator* allocator,
      absl::FunctionRef<absl::Status(std::span<const Value* const>)> change);

 private:
  absl::Status CheckInitialized() const;
  absl::Status BeginWrite(Extent extent, Allocator* allocator);

  const std::string name_;
  const DType dtype_;
  const PartialShape shape_;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<bool> live_ = false;
  mutable FairSharedMutex mutex_;  // Guards value_, and is held to write the two above.
  Value value_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_VARIABLE_H_

#include "kernels/state/variable.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "absl/container/inlined_vector.h"

namespace runnel::internal {
namespace {

// Into fresh pages, which have to be faulted in.
constexpr size_t kBytesCopiedInNanosecond = 2;

// A reader may be a Run that is long, or the writer's own, or a Program that has folded the value.
// Giving up after the time of a copy at most doubles what those cost.
void AwaitReaders(const Value& value) {
  using Clock = std::chrono::steady_clock;
  // One that is running is done in this time. Any other needs a core, and sleeping frees this one.
  constexpr auto kSpinTime = std::chrono::microseconds(10);
  const auto patience = std::chrono::nanoseconds(value.bytes() / kBytesCopiedInNanosecond);
  for (const Clock::time_point start = Clock::now(); !value.exclusive();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited >= patience) return;
    if (waited >= kSpinTime) std::this_thread::sleep_for(kSpinTime);
  }
}

}  // namespace

absl::StatusOr<Variable*> Variable::Of(const Handle& handle) {
  auto* variable = dynamic_cast<Variable*>(handle.get());
  if (variable == nullptr) return Invalid("the resource is not a variable");
  return variable;
}

absl::Status Variable::CheckInitialized() const {
  if (value_.has_value()) return absl::OkStatus();
  return Failure(absl::StatusCode::kFailedPrecondition, "variable \"", name_,
                 "\" has no value; run its initializer first, or use a frozen graph or SavedModel");
}

absl::StatusOr<Value> Variable::Read() const {
  const std::shared_lock lock(mutex_);
  RETURN_IF_ERROR(CheckInitialized());
  return value_;
}

absl::Status Variable::Assign(Value value) {
  if (value.dtype() != dtype_) {
    return Invalid("variable \"", name_, "\" is ", dtype_, " but the value is ", value.dtype());
  }
  const std::lock_guard lock(mutex_);
  value_ = std::move(value);
  live_.store(false, std::memory_order_relaxed);
  version_.fetch_add(1, std::memory_order_release);
  return absl::OkStatus();
}

absl::Status Variable::BeginWrite(Extent extent, Allocator* allocator) {
  RETURN_IF_ERROR(CheckInitialized());
  if (extent == Extent::kRows) {
    live_.store(true, std::memory_order_relaxed);
    if (value_.writable() && !value_.exclusive()) AwaitReaders(value_);
  }
  if (!value_.exclusive()) {
    ASSIGN_OR_RETURN(value_, value_.Copy(allocator));
  }
  version_.store(version_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  return absl::OkStatus();
}

absl::Status Variable::Update(Extent extent, Allocator* allocator,
                              absl::FunctionRef<absl::Status(const Value&)> change) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(BeginWrite(extent, allocator));
  return change(value_);
}

absl::Status Variable::UpdateAll(
    std::span<Variable* const> variables, Extent extent, Allocator* allocator,
    absl::FunctionRef<absl::Status(std::span<const Value* const>)> change) {
  constexpr size_t kFew = 4;
  absl::InlinedVector<Variable*, kFew> ordered(variables.begin(), variables.end());
  std::ranges::sort(ordered);  // Every thread locks in the same order.
  if (const auto twice = std::ranges::adjacent_find(ordered); twice != ordered.end()) {
    return Invalid("variable \"", (*twice)->name_, "\" is given twice");
  }
  absl::InlinedVector<std::unique_lock<FairSharedMutex>, kFew> locks;
  for (Variable* variable : ordered) locks.emplace_back(variable->mutex_);
  absl::InlinedVector<const Value*, kFew> values;
  for (Variable* variable : variables) {
    RETURN_IF_ERROR(variable->BeginWrite(extent, allocator));
    values.push_back(&variable->value_);
  }
  return change(values);
}

}  // namespace runnel::internal

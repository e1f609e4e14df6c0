#include "kernels/call.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace runnel::internal {
namespace {

// Handing work to a spinning thread and collecting it costs about 1 µs, and the data then has to
// cross between cores.
constexpr double kMinPartNanoseconds = 4'000;

// More parts than threads let the others make up for one that is slow or late.
constexpr int64_t kMaxPartsPerThread = 8;
constexpr double kBalancedPartNanoseconds = 30'000;

}  // namespace

int64_t Threads::Parts(double nanoseconds) const {
  const double threads = pool_->threads();
  if (threads == 1 || nanoseconds < 2 * kMinPartNanoseconds) return 1;
  const double helpful = std::min(threads, nanoseconds / kMinPartNanoseconds);
  const double rounds =
      std::clamp<double>(nanoseconds / (threads * kBalancedPartNanoseconds), 1, kMaxPartsPerThread);
  return static_cast<int64_t>(helpful) * static_cast<int64_t>(rounds);
}

void Threads::ParallelForLanes(int64_t count, double nanoseconds_each,
                               absl::FunctionRef<void(int64_t, int64_t, int)> body) const {
  const int64_t parts = std::min(count, Parts(static_cast<double>(count) * nanoseconds_each));
  if (parts == 1) {
    body(0, count, 0);
    return;
  }
  pool_->ForEachChunk(parts, [&](int64_t part, int lane) {
    body(count * part / parts, count * (part + 1) / parts, lane);
  });
}

void Threads::ParallelFor(int64_t count, double nanoseconds_each,
                          absl::FunctionRef<void(int64_t, int64_t)> body) const {
  ParallelForLanes(count, nanoseconds_each,
                   [&](int64_t begin, int64_t end, int /*lane*/) { body(begin, end); });
}

Value Call::Input(int i) const {
  const Operand& operand = inputs_[i];
  const Value& slot = slots_[operand.slot];
  const TensorType& type = *operand.type;
  return type.shape ? slot.View(type.stored_dtype(), *type.shape, operand.offset) : slot;
}

absl::StatusOr<Value> Call::Take(int i) const {
  if (!inputs_[i].last_use) return Input(i).Owned(allocator_);
  Value& slot = slots_[inputs_[i].slot];
  const bool whole = inputs_[i].offset == 0 && slot.dtype() == dtype(i) && slot.shape() == shape(i);
  if (whole && slot.owned()) return std::exchange(slot, Value());
  absl::StatusOr<Value> value = Input(i).Owned(allocator_);
  slot.Reset();
  return value;
}

absl::StatusOr<void*> Call::AllocateBytes(int i, const Shape& shape) const {
  Value& slot = slots_[outputs_[i].slot];
  ASSIGN_OR_RETURN(slot, Value::Allocate(outputs_[i].type->dtype, shape, allocator_));
  return slot.data();
}

}  // namespace runnel::internal

#ifndef RUNNEL_CORE_ALLOCATOR_H_
#define RUNNEL_CORE_ALLOCATOR_H_

#include <cstddef>
#include <memory>

#include "core/status.h"

namespace runnel::internal {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Where tensors' bytes come from. Always owned by a shared_ptr, since each tensor keeps its
// allocator alive. Thread-safe.
class Allocator : public std::enable_shared_from_this<Allocator> {
 public:
  virtual ~Allocator() = default;

  // Uninitialised memory, aligned to kAlignment.
  virtual absl::StatusOr<void*> Allocate(size_t bytes) = 0;
  virtual void Free(void* block, size_t bytes) = 0;

  // Counts `bytes` from the heap as if they were allocated here, or fewer if it is negative.
  virtual absl::Status Charge(ptrdiff_t /*bytes*/) { return absl::OkStatus(); }
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_ALLOCATOR_H_

#ifndef RUNNEL_ALLOCATOR_OFFSET_PLANNER_H_
#define RUNNEL_ALLOCATOR_OFFSET_PLANNER_H_

#include <cstdint>
#include <span>

namespace runnel::internal {

// A buffer that is needed from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes = 0;
  int first = 0;
  int last = 0;
  int64_t offset = 0;  // The result.
};

// Gives each buffer an aligned offset, such that two overlap in memory only if they do not in
// time, and returns the size of the arena. Takes about n log n time.
int64_t PlanOffsets(std::span<Lifetime> buffers);

}  // namespace runnel::internal

#endif  // RUNNEL_ALLOCATOR_OFFSET_PLANNER_H_

// Where a Plan's tensors live.

#ifndef RUNNEL_RUNTIME_EXEC_BUFFERS_H_
#define RUNNEL_RUNTIME_EXEC_BUFFERS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/exec/schedule.h"

namespace runnel::internal {

// Memory that one or more tensors are views of.
struct Buffer {
  enum Kind {
    kArena,   // Placed by PlaceBuffers().
    kPooled,  // A Value in `slot`, released after its last use.
    kFixed,   // A Value in `slot` that outlives the Run: a constant, a feed or a fetch.
    kPart,    // Within the buffer `whole`, from `offset` on.
  };

  Kind kind = kArena;
  int32_t slot = 0;
  int64_t bytes = 0;
  int64_t offset = 0;
  bool produced = false;           // Whether the first user writes it.
  std::vector<int> users;          // Jobs, in order.
  std::vector<int> may_overwrite;  // Buffers of the same size that the producer can write over.
  int whole = -1;                  // The one that it is to be copied into, from `offset` on.
};

// The user of `buffer` that runs after all the others, or -1.
int LastUser(const Buffer& buffer, const Schedule& schedule);

// Makes each buffer that is to be copied into another a part of that one, where it can be, so that
// it is computed in place.
void JoinBuffers(std::span<Buffer> buffers);

// Sets the offsets of the arena's buffers, and returns its size. Two overlap only if every use of
// one is ordered before the other's producer, or is that producer and allows it.
int64_t PlaceBuffers(std::span<Buffer> buffers, const Schedule& schedule);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_EXEC_BUFFERS_H_

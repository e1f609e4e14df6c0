#ifndef RUNNEL_RUNTIME_RUNTIME_STATE_H_
#define RUNNEL_RUNTIME_RUNTIME_STATE_H_

#include <memory>

#include "allocator/block_pool.h"
#include "allocator/reclaimer.h"
#include "core/thread_pool.h"
#include "runnel/runtime.h"

namespace runnel::internal {

// What a Runtime owns. The members' order is the point: the reclaimer's job is withdrawn before
// the threads stop, and the blocks stay for as long as any tensor holds one.
class RuntimeState {
 public:
  explicit RuntimeState(const RuntimeOptions& options);

  const std::shared_ptr<BlockPool> blocks;
  ThreadPool pool;
  Reclaimer reclaimer;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_RUNTIME_STATE_H_

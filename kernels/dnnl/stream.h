// oneDNN on Runnel's thread pool.

#ifndef RUNNEL_KERNELS_DNNL_STREAM_H_
#define RUNNEL_KERNELS_DNNL_STREAM_H_

#include <functional>

#include "core/fork_watch.h"
#include "core/thread_pool.h"
#include "kernels/dnnl/library.h"  // IWYU pragma: export

namespace runnel::internal {

// Only while a OneDnnStream lives on this thread.
const dnnl::engine& OneDnnEngine();

// A synchronous stream whose parallel loops run on `pool`. Make one before creating a primitive
// or its description too: that tells oneDNN how many threads to plan for.
//
// oneDNN has locks that a forked child would find held for ever, so a fork waits while a stream
// lives. Hence a thread has one at a time, and calls nothing but oneDNN meanwhile.
class OneDnnStream final : private dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit OneDnnStream(ThreadPool& pool);
  ~OneDnnStream() override;

  dnnl::stream& get() { return stream_; }

 private:
  int get_num_threads() const override { return pool_.threads(); }

  // oneDNN documents this as "on one of the pool's threads". That would make every primitive that
  // a worker launches run serially.
  bool get_in_parallel() const override { return ThreadPool::InChunk(); }

  void parallel_for(int count, const std::function<void(int, int)>& body) override;
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  const ForkDelay fork_delay_;
  ThreadPool& pool_;
  int previous_concurrency_ = 0;
  dnnl::stream stream_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DNNL_STREAM_H_

#include "kernels/dnnl/stream.h"

#include <algorithm>

namespace runnel::internal {
namespace {

// Plans keep their own primitives, so oneDNN's cache only has to bridge the repeated layers of one
// model. Its default of 1,024 can hold some hundreds of megabytes of generated code.
constexpr int kCachedPrimitives = 32;

}  // namespace

const dnnl::engine& OneDnnEngine() {
  static const auto* const engine = [] {
    dnnl::set_primitive_cache_capacity(
        std::min(dnnl::get_primitive_cache_capacity(), kCachedPrimitives));
    return new dnnl::engine(dnnl::engine::kind::cpu, 0);
  }();
  return *engine;
}

OneDnnStream::OneDnnStream(ThreadPool& pool)
    : pool_(pool), stream_(dnnl::threadpool_interop::make_stream(OneDnnEngine(), this)) {
  dnnl::dnnl_threadpool_interop_get_max_concurrency(&previous_concurrency_);
  dnnl::dnnl_threadpool_interop_set_max_concurrency(pool.threads());
}

OneDnnStream::~OneDnnStream() {
  dnnl::dnnl_threadpool_interop_set_max_concurrency(previous_concurrency_);
}

// The pool may wait for a host that is itself preparing to fork, so only the chunks delay a fork.
void OneDnnStream::parallel_for(int count, const std::function<void(int, int)>& body) {
  const ForkDelay::Lifted lifted;
  pool_.ForEachChunk(count, [&](int64_t chunk, int /*lane*/) {
    const ForkDelay delay;
    body(static_cast<int>(chunk), count);
  });
}

}  // namespace runnel::internal

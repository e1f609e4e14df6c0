// Joins the requests of concurrent callers, so that the weights are read once for all of them.
//
//   runnel::Batcher batcher(session.Prepare({.feeds = {"x"}}), {.max_rows = 16});
//   batcher.Run({&x, 1}, outputs);  // From many threads.

#ifndef RUNNEL_BATCHER_H_
#define RUNNEL_BATCHER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runnel/runnel.h"

namespace runnel {
namespace internal {
class BatchQueue;
}  // namespace internal

struct BatcherOptions {
  // The most rows in a batch. A request with as many runs alone.
  int64_t max_rows = 32;

  // The longest that a request waits for others. It waits only while a batch is running, or for the
  // callers of one that ended less than this long ago, so a caller that is alone never does.
  std::chrono::nanoseconds max_wait = std::chrono::milliseconds(1);
};

// requests / runs is the mean number of requests in a batch.
struct BatcherStats {
  int64_t requests = 0;
  int64_t runs = 0;
};

// A request's rows are the first dimension of its inputs. Row `i` of each output must depend on no
// row of the inputs but `i`. Requests are joined only if their other dimensions agree, and nothing
// is padded. A scalar, or a feed whose first size the model fixes, is not joined: those must be
// equal. Once an output is seen not to have a row for each, all requests run alone.
//
// It starts no thread: one of the callers runs each batch. Copies refer to the same Batcher, which
// keeps its Session's state alive. Thread-safe.
class RUNNEL_API Batcher {
 public:
  // Throws if no feed can have rows, or if the call writes a variable or a table.
  explicit Batcher(const Callable& callable, const BatcherOptions& options = {});

  // As Callable::Run(). If a batch fails, each of its requests runs again alone, so an error is
  // always the request's own. So are its timeout, which includes the wait, and its cancellation. A
  // custom op may therefore see a request twice. A request with a profile runs alone.
  void Run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs,
           const RunOptions& options = {}) const;

  BatcherStats stats() const;

 private:
  std::shared_ptr<internal::BatchQueue> queue_;
};

}  // namespace runnel

#endif  // RUNNEL_BATCHER_H_

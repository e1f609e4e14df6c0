#ifndef RUNNEL_BATCH_PEERS_H_
#define RUNNEL_BATCH_PEERS_H_

#include <span>
#include <utility>
#include <vector>

#include "runnel/tensor.h"

namespace runnel::batch {

// The processes that share a job; by default, this one alone. All of them make the same calls in
// the same order, one at a time, from any thread.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // Each replaces `values` with their sums over the processes.
  virtual void Sum(std::span<float> /*values*/) {}
  virtual void Sum(std::span<double> /*values*/) {}

  // Every process's `tensors`, by rank.
  virtual std::vector<std::vector<Tensor>> Gather(std::vector<Tensor> tensors) {
    return {std::move(tensors)};
  }
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_PEERS_H_

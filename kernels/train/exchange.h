// The ops through which the processes of data-parallel training share their gradients.

#ifndef RUNNEL_KERNELS_TRAIN_EXCHANGE_H_
#define RUNNEL_KERNELS_TRAIN_EXCHANGE_H_

#include <span>
#include <string_view>
#include <vector>

#include "kernels/registry.h"

namespace runnel::internal {

// The attribute "exchange" of those ops: the way to the other processes, all of which make the same
// calls in the same order.
class Exchange {
 public:
  static constexpr std::string_view kAttrType = "Exchange";

  virtual ~Exchange() = default;

  // This process's share of the samples in the step.
  virtual double weight() const = 0;

  // Each replaces `values` with their sums over the processes.
  virtual void Sum(std::span<float> values) const = 0;
  virtual void Sum(std::span<double> values) const = 0;

  // Every process's `values`, by rank.
  virtual std::vector<std::vector<Value>> Gather(std::span<const Value> values) const = 0;
};

// Each takes and gives a bool token first, which orders them. They are in no registry, since only
// ShareGradients() adds them.
const Op& AverageOp();     // Of dense gradients.
const Op& GatherRowsOp();  // Of a sparse gradient's rows and indices.

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TRAIN_EXCHANGE_H_

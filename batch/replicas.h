#ifndef RUNNEL_BATCH_REPLICAS_H_
#define RUNNEL_BATCH_REPLICAS_H_

#include <span>
#include <vector>

#include "batch/peers.h"
#include "runtime/passes/share_gradients.h"
#include "runtime/session_state.h"

namespace runnel::batch {

// One Session in each process, kept equal through training.
class Replicas final : public internal::Exchange {
 public:
  explicit Replicas(Peers& peers) : peers_(peers) {}

  // Gives every process the variables of rank 0.
  void Broadcast(internal::SessionState& session) const;

  // This process's share of the samples in the next step.
  void set_weight(double weight) { weight_ = weight; }

  double weight() const override { return weight_; }
  void Sum(std::span<float> values) const override { peers_.Sum(values); }
  void Sum(std::span<double> values) const override { peers_.Sum(values); }
  std::vector<std::vector<internal::Value>> Gather(
      std::span<const internal::Value> values) const override;

 private:
  Peers& peers_;
  double weight_ = 1;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_REPLICAS_H_

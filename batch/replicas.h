#ifndef RUNNEL_BATCH_REPLICAS_H_
#define RUNNEL_BATCH_REPLICAS_H_

#include "batch/peers.h"
#include "runtime/graph/graph.h"
#include "runtime/session_state.h"

namespace runnel::batch {

// One Session in each process, kept equal through training.
class Replicas {
 public:
  static constexpr std::string_view kAttrType = "Replicas";

  explicit Replicas(Peers& peers) : peers_(peers) {}

  // Gives every process the variables of rank 0.
  void Broadcast(internal::SessionState& session) const;

  // Makes a training step's Apply ops take the weighted mean of all processes' gradients. The first
  // `data_inputs` of its inputs differ between them. Fails if anything else that it writes would.
  // This outlives the graph.
  absl::Status Rewrite(internal::Graph& graph, int data_inputs) const;

  // This process's share of the samples in the next step.
  void set_weight(double weight) { weight_ = weight; }
  double weight() const { return weight_; }
  Peers& peers() const { return peers_; }

 private:
  Peers& peers_;
  double weight_ = 1;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_REPLICAS_H_

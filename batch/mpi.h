#ifndef RUNNEL_BATCH_MPI_H_
#define RUNNEL_BATCH_MPI_H_

#include "batch/peers.h"

namespace runnel::batch {

// The processes that mpirun started. A program makes one.
class MpiPeers final : public Peers {
 public:
  MpiPeers();

  // Leaves MPI. A process that fails aborts the others, which would else wait for it for ever.
  void Finish(int exit_status);

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void Sum(std::span<float> values) override;
  void Sum(std::span<double> values) override;
  std::vector<std::vector<Tensor>> Gather(std::vector<Tensor> tensors) override;

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_MPI_H_

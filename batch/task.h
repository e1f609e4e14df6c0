#ifndef RUNNEL_BATCH_TASK_H_
#define RUNNEL_BATCH_TASK_H_

#include <functional>
#include <string>
#include <vector>

#include "batch/dataset.h"
#include "batch/loader.h"
#include "batch/peers.h"
#include "runnel/runnel.h"

namespace runnel::batch {

// What scoring and training share: a model, its data, and who works on it.
struct Task {
  Session session;
  Peers& peers;
  Dataset data = {};
  Session::Feeds constants = {};  // The inputs that are the same for every batch.
  LoaderOptions loader = {};      // Its rank and world size come from `peers`.
  RunOptions run = {};
  std::function<void(int64_t done, int64_t total)> progress = [](int64_t, int64_t) {};

  // A call whose feeds are those of Inputs().
  CallSpec Spec(std::vector<std::string> fetches, std::vector<std::string> targets = {}) const;

  // The tensors for one batch, of the samples at `chosen`.
  std::vector<Tensor> Inputs(std::span<const Sample> samples,
                             std::span<const int64_t> chosen) const;

  // The inputs of the Session's signature that such a call needs, and that nothing gives yet.
  std::vector<TensorInfo> Missing(std::vector<std::string> fetches,
                                  std::vector<std::string> targets) const;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_TASK_H_

#ifndef RUNNEL_BATCH_TRAIN_H_
#define RUNNEL_BATCH_TRAIN_H_

#include <atomic>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "batch/task.h"

namespace runnel::batch {

struct TrainOptions {
  std::vector<std::string> targets = {};  // The training step, unless fetching the loss runs it.
  std::string loss = {};                  // If not empty, a tensor whose mean is reported.
  int64_t epochs = 1;
  int64_t max_steps = std::numeric_limits<int64_t>::max();  // With those of earlier runs.

  // Where to save: at the end, on `stop`, and every `save_seconds`. Training resumes from what an
  // earlier run saved there.
  std::filesystem::path folder = {};
  double save_seconds = 60;
  const std::atomic<bool>* stop = nullptr;

  // Is given lines for the user, on rank 0.
  std::function<void(const std::string&)> report = [](const std::string&) {};
};

// Runs the training step on batches of the data, whose samples are all checked first. The Session's
// variables have values. Returns false if `stop` ended it early, on any rank.
bool Train(const Task& task, const TrainOptions& options);

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_TRAIN_H_

#ifndef RUNNEL_BATCH_SCORE_H_
#define RUNNEL_BATCH_SCORE_H_

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "batch/task.h"

namespace runnel::batch {

// Runs the model on every sample. On rank 0, `write` gets each sample's fetches once, in the order
// of the input. At a bad sample rank 0 throws, having written all those before it.
//
// Ranks take turns at runs of samples, so the batches do not depend on how many ranks there are.
void Score(const Task& task, const std::vector<std::string>& fetches,
           const std::function<void(std::span<const Sample>)>& write);

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_SCORE_H_

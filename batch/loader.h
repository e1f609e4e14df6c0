#ifndef RUNNEL_BATCH_LOADER_H_
#define RUNNEL_BATCH_LOADER_H_

#include <cstdint>
#include <functional>
#include <vector>

namespace runnel::batch {

// What becomes of the samples that do not fill a last step.
enum class Tail {
  kKeep,  // They make a smaller step, in which some ranks' batches may be empty.
  kDrop,
  kPad,  // Other samples are repeated to fill the step.
};

struct LoaderOptions {
  int rank = 0;
  int world_size = 1;
  int64_t batch_size = 32;  // Of each rank.

  // If positive, it replaces `batch_size`: a batch is as large as keeps its size times its highest
  // cost, which is its cost once padded, within this. A costlier sample goes alone.
  double cost_budget = 0;

  bool shuffle = true;
  uint64_t seed = 0;
  double randomness = 0;  // From 0, for the best balance, to 1, for plain random batches.
  Tail tail = Tail::kKeep;
};

struct Batch {
  std::vector<int64_t> samples;
  int64_t padding = 0;  // How many of them, at the end, are repeats from Tail::kPad.
};

// Splits samples into steps, and each step into one batch for each rank, of nearly equal cost.
// Every rank works the same split out for itself, on any machine. With `batch_size`, the samples of
// a step depend on world_size * batch_size alone. Thread-safe.
class BalancedLoader {
 public:
  // Throws runnel::Error if an option is out of range, or a cost is negative or not finite.
  BalancedLoader(int64_t samples, const std::function<double(int64_t)>& cost,
                 const LoaderOptions& options);

  // This rank's batch for each step. All ranks have the same number of steps.
  std::vector<Batch> Epoch(int64_t epoch) const;

 private:
  class Random;
  struct Slot {
    int64_t sample;
    bool padding = false;
  };

  void SortByCost(std::vector<Slot>& slots, Random& random) const;
  size_t StepSize(const Slot* first, size_t available) const;
  Batch Deal(std::vector<Slot> step) const;

  LoaderOptions options_;
  std::vector<float> costs_;
};

}  // namespace runnel::batch

#endif  // RUNNEL_BATCH_LOADER_H_

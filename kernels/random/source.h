// Where the words of a random op come from.

#ifndef RUNNEL_KERNELS_RANDOM_SOURCE_H_
#define RUNNEL_KERNELS_RANDOM_SOURCE_H_

#include <cstdint>
#include <functional>
#include <utility>

#include "kernels/op.h"
#include "kernels/random/philox.h"

namespace runnel::internal {

// Set aside for each number drawn, so that rejection sampling stays clear of the next one's words.
inline constexpr uint64_t kBlocksPerDraw = 256;

inline constexpr int32_t kPhiloxAlgorithm = 1;
inline constexpr int32_t kAutomaticAlgorithm = 3;

// Gives a call its generator. A stateful node's next call starts `blocks` further on, so each op
// sets aside exactly as many as it does in TensorFlow.
using Source = std::function<absl::StatusOr<Philox>(const Call&, uint64_t blocks)>;

enum class Seeding {
  kStateful,  // From attributes, or from the system if they are 0.
  kSeed,      // From one input with two integers.
  kKey,       // From three inputs: a key, a counter and an algorithm.
};

// The inputs that `seeding` needs start at `first`.
absl::StatusOr<Source> SourceOf(OpBuilder& op, Seeding seeding, int first);

// Scrambles a seed into a key and the upper half of a counter.
std::pair<uint64_t, uint64_t> KeyAndCounter(Indices seed);

absl::Status ExpectSeed(const OpBuilder& op, int input);
absl::Status CheckAlgorithm(int32_t algorithm);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_RANDOM_SOURCE_H_

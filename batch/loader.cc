#include "batch/loader.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <utility>

#include "runnel/error.h"

namespace runnel::batch {
namespace {

void Expect(bool holds, const char* what) {
  if (!holds) throw Error(ErrorCode::kInvalidArgument, what);
}

}  // namespace

// SplitMix64. The standard library's shuffles differ between its versions, and ranks must agree.
class BalancedLoader::Random {
 public:
  Random(uint64_t seed, uint64_t epoch) : state_(seed) { state_ = Next() + epoch; }

  uint64_t Next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  template <class T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Next() % i]);
  }

 private:
  uint64_t state_;
};

BalancedLoader::BalancedLoader(int64_t samples, const std::function<double(int64_t)>& cost,
                               const LoaderOptions& options)
    : options_(options) {
  constexpr int64_t kMaxBatchSize = int64_t{1} << 31;
  Expect(samples >= 0, "the number of samples is negative");
  Expect(options.rank >= 0 && options.rank < options.world_size, "rank must be in [0, world_size)");
  Expect(options.batch_size > 0 && options.batch_size <= kMaxBatchSize,
         "batch_size must be in [1, 2^31]");
  Expect(options.cost_budget >= 0, "cost_budget must not be negative");
  Expect(options.randomness >= 0 && options.randomness <= 1, "randomness must be in [0, 1]");
  costs_.resize(samples);
  for (int64_t i = 0; i < samples; ++i) {
    costs_[i] = static_cast<float>(cost(i));
    Expect(std::isfinite(costs_[i]) && costs_[i] >= 0, "a sample's cost is negative or not finite");
  }
}

std::vector<Batch> BalancedLoader::Epoch(int64_t epoch) const {
  Random random(options_.seed, epoch);
  std::vector<Slot> slots(costs_.size());
  for (size_t i = 0; i < slots.size(); ++i) slots[i].sample = static_cast<int64_t>(i);
  if (options_.shuffle) random.Shuffle(slots);

  // The tail is taken before sorting, or it would always be the costliest samples.
  const size_t unit = options_.world_size * (options_.cost_budget > 0 ? 1 : options_.batch_size);
  std::vector<Slot> tail(slots.end() - static_cast<ptrdiff_t>(slots.size() % unit), slots.end());
  for (size_t i = 0; options_.tail == Tail::kPad && tail.size() % unit != 0; ++i) {
    tail.push_back({slots[i % slots.size()].sample, true});
  }
  slots.resize(slots.size() / unit * unit);
  SortByCost(slots, random);

  std::vector<Batch> batches;
  for (const Slot *next = slots.data(), *end = next + slots.size(); next < end;) {
    const Slot* const first = std::exchange(next, next + StepSize(next, end - next));
    batches.push_back(Deal({first, next}));
  }
  if (options_.shuffle) random.Shuffle(batches);
  if (!tail.empty() && options_.tail != Tail::kDrop) batches.push_back(Deal(std::move(tail)));
  return batches;
}

// Each sample's place is a blend of its place by cost and a random one.
void BalancedLoader::SortByCost(std::vector<Slot>& slots, Random& random) const {
  std::ranges::stable_sort(slots, {}, [&](const Slot& slot) { return costs_[slot.sample]; });
  const double randomness = options_.shuffle ? options_.randomness : 0;
  if (randomness == 0) return;
  std::vector<double> places(costs_.size());
  const auto count = static_cast<double>(slots.size());
  for (size_t i = 0; i < slots.size(); ++i) {
    places[slots[i].sample] =
        (1 - randomness) * static_cast<double>(i) + randomness * random.Uniform() * count;
  }
  std::ranges::stable_sort(slots, {}, [&](const Slot& slot) { return places[slot.sample]; });
}

// `available` is a multiple of the world size, and so is the result.
size_t BalancedLoader::StepSize(const Slot* first, size_t available) const {
  const size_t world = options_.world_size;
  if (options_.cost_budget == 0) return world * options_.batch_size;
  double highest = 0;
  size_t rounds = 0;
  for (; rounds * world < available; ++rounds) {
    for (size_t i = 0; i < world; ++i)
      highest = std::max<double>(highest, costs_[first[rounds * world + i].sample]);
    if (rounds > 0 && highest * static_cast<double>(rounds + 1) > options_.cost_budget) break;
  }
  return rounds * world;
}

// The costliest sample first, each to the rank with room whose load is least. Costs count for less
// as randomness grows, so that at 1 the ranks just take turns.
Batch BalancedLoader::Deal(std::vector<Slot> step) const {
  const int world = options_.world_size;
  const double randomness = options_.shuffle ? options_.randomness : 0;
  double mean = 0;
  for (const Slot& slot : step) mean += costs_[slot.sample] / static_cast<double>(step.size());
  const auto weight = [&](const Slot& slot) {
    return (1 - randomness) * costs_[slot.sample] + randomness * mean;
  };
  std::ranges::stable_sort(step, std::greater(), weight);

  using Load = std::tuple<double, size_t, int>;  // The cost, the count and the rank.
  std::priority_queue<Load, std::vector<Load>, std::greater<>> open;
  for (int rank = 0; rank < world; ++rank) open.emplace(0, 0, rank);
  const size_t room = (step.size() + world - 1) / world;
  Batch batch;
  std::vector<int64_t> repeats;
  for (const Slot& slot : step) {
    const auto [cost, count, rank] = open.top();
    open.pop();
    if (count + 1 < room) open.emplace(cost + weight(slot), count + 1, rank);
    if (rank == options_.rank) (slot.padding ? repeats : batch.samples).push_back(slot.sample);
  }
  batch.samples.insert(batch.samples.end(), repeats.begin(), repeats.end());
  batch.padding = std::ssize(repeats);
  return batch;
}

}  // namespace runnel::batch

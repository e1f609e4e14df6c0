#include "batch/loader.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "runnel/error.h"

namespace runnel::batch {
namespace {

using Steps = std::vector<std::vector<Batch>>;  // By step and rank.

std::vector<double> Lengths(int64_t count, uint32_t seed = 1) {
  std::mt19937 random(seed);
  std::lognormal_distribution<double> draw(4, 1);
  std::vector<double> lengths(count);
  for (double& length : lengths) length = std::ceil(draw(random));
  return lengths;
}

Steps AllRanks(const std::vector<double>& costs, LoaderOptions options, int64_t epoch = 0) {
  Steps steps;
  for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
    const auto batches = BalancedLoader(
                             std::ssize(costs), [&](int64_t i) { return costs[i]; }, options)
                             .Epoch(epoch);
    if (options.rank == 0) steps.resize(batches.size());
    EXPECT_EQ(batches.size(), steps.size());
    for (size_t i = 0; i < std::min(batches.size(), steps.size()); ++i)
      steps[i].push_back(batches[i]);
  }
  return steps;
}

// The slowest rank's cost over the mean, averaged over the steps.
double Imbalance(const std::vector<double>& costs, const Steps& steps) {
  double sum = 0;
  for (const std::vector<Batch>& step : steps) {
    double slowest = 0;
    double total = 0;
    for (const Batch& batch : step) {
      double cost = 0;
      for (const int64_t sample : batch.samples) cost += costs[sample];
      slowest = std::max(slowest, cost);
      total += cost;
    }
    sum += slowest * static_cast<double>(step.size()) / total;
  }
  return sum / static_cast<double>(steps.size());
}

std::vector<std::set<int64_t>> Samples(const Steps& steps) {
  std::vector<std::set<int64_t>> samples(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const Batch& batch : steps[i])
      samples[i].insert(batch.samples.begin(), batch.samples.end());
  }
  return samples;
}

TEST(BalancedLoader, KeepsTheSlowestRankWithinFivePercentOfTheMean) {
  const std::vector<double> costs = Lengths(100'000);
  for (const int ranks : {2, 8, 64}) {
    const double imbalance = Imbalance(costs, AllRanks(costs, {.world_size = ranks}));
    RecordProperty("imbalance_" + std::to_string(ranks), std::to_string(imbalance));
    EXPECT_LT(imbalance, 1.05) << ranks;
  }
}

TEST(BalancedLoader, TradesBalanceForRandomness) {
  const std::vector<double> costs = Lengths(10'000);
  const auto at = [&](double randomness) {
    return Imbalance(costs, AllRanks(costs, {.world_size = 8, .randomness = randomness}));
  };
  EXPECT_LT(at(0), at(0.7));
  EXPECT_LT(at(0.7), at(1));
  EXPECT_GT(at(1), 1.2);
}

TEST(BalancedLoader, NeitherLosesNorRepeatsASample) {
  std::mt19937 random(1);
  for (int draw = 0; draw < 400; ++draw) {
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const std::vector<double> costs = Lengths(below(200), random());
    const LoaderOptions options{.world_size = 1 + below(5),
                                .batch_size = 1 + below(9),
                                .cost_budget = below(2) * (1.0 + below(900)),
                                .shuffle = below(4) > 0,
                                .seed = random(),
                                .randomness = below(3) / 2.0,
                                .tail = static_cast<Tail>(below(3))};
    std::vector<int> seen(costs.size());
    for (const std::vector<Batch>& step : AllRanks(costs, options, below(3))) {
      for (const auto& [samples, padding] : step) {
        double highest = 0;
        for (int i = 0; i < std::ssize(samples); ++i) {
          seen[samples[i]] += i < std::ssize(samples) - padding ? 1 : 0;
          highest = std::max(highest, costs[samples[i]]);
        }
        const bool within =
            options.cost_budget > 0
                ? samples.size() <= 1 ||
                      highest * static_cast<double>(samples.size()) <= options.cost_budget
                : std::ssize(samples) <= options.batch_size;
        ASSERT_TRUE(within) << draw;
        ASSERT_TRUE(options.tail == Tail::kKeep || samples.size() == step[0].samples.size())
            << draw;
      }
    }
    const int64_t unit = options.world_size * (options.cost_budget > 0 ? 1 : options.batch_size);
    const int64_t dropped = options.tail == Tail::kDrop ? std::ssize(costs) % unit : 0;
    ASSERT_EQ(std::ranges::count(seen, 1), std::ssize(costs) - dropped) << draw;
    ASSERT_EQ(std::ranges::count(seen, 0), dropped) << draw;
  }
}

TEST(BalancedLoader, DependsOnTheSeedTheEpochAndTheGlobalBatchAlone) {
  const std::vector<double> costs = Lengths(500);
  const auto first = Samples(AllRanks(costs, {.world_size = 4, .batch_size = 3}));
  EXPECT_EQ(Samples(AllRanks(costs, {.batch_size = 12})), first);
  EXPECT_NE(Samples(AllRanks(costs, {.batch_size = 12}, 1)), first);
  EXPECT_NE(Samples(AllRanks(costs, {.batch_size = 12, .seed = 1})), first);
}

TEST(BalancedLoader, GroupsLikeLengthsUnderABudget) {
  const std::vector<double> costs = Lengths(10'000);
  double padded = 0;
  double real = 0;
  for (const std::vector<Batch>& step : AllRanks(costs, {.cost_budget = 2000})) {
    const std::vector<int64_t>& samples = step[0].samples;
    padded += costs[std::ranges::max(samples, {}, [&](int64_t i) { return costs[i]; })] *
              static_cast<double>(samples.size());
    for (const int64_t sample : samples) real += costs[sample];
  }
  EXPECT_LT(padded, 1.02 * real);
}

TEST(BalancedLoader, RefusesWhatIsOutOfRange) {
  const auto one = [](int64_t) { return 1; };
  EXPECT_THROW(BalancedLoader(1, one, {.rank = 1}), Error);
  EXPECT_THROW(BalancedLoader(1, one, {.batch_size = 0}), Error);
  EXPECT_THROW(BalancedLoader(1, one, {.randomness = 2}), Error);
  EXPECT_THROW(BalancedLoader(1, [](int64_t) { return NAN; }, {}), Error);
}

}  // namespace
}  // namespace runnel::batch

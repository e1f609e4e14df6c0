// Distributions and sequences. tests/oracle compares each op's draws with TensorFlow's.

#include <algorithm>
#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::Not;

constexpr int kDraws = 100'000;

// The mean of `f` over draws of `op`. Its standard error is f's deviation over 316.
double MeanOf(const std::string& op, double (*f)(double)) {
  const Outcome drawn = Op(op, {{"dtype", DType::kFloat32}, {"seed", 1}}).Run(Ints({kDraws}));
  double sum = 0;
  for (const float x : drawn[0].values<float>()) sum += f(x);
  return sum / kDraws;
}

TEST(Random, UniformFillsTheUnitInterval) {
  EXPECT_EQ(MeanOf("RandomUniform", [](double x) -> double { return x >= 0 && x < 1; }), 1);
  EXPECT_NEAR(MeanOf("RandomUniform", [](double x) { return x; }), 1.0 / 2, 0.004);
  EXPECT_NEAR(MeanOf("RandomUniform", [](double x) { return x * x; }), 1.0 / 3, 0.004);
}

TEST(Random, NormalHasItsMomentsAndTails) {
  EXPECT_NEAR(MeanOf("RandomStandardNormal", [](double x) { return x; }), 0, 0.013);
  EXPECT_NEAR(MeanOf("RandomStandardNormal", [](double x) { return x * x; }), 1, 0.018);
  EXPECT_NEAR(MeanOf("RandomStandardNormal", [](double x) -> double { return std::abs(x) > 2; }),
              0.0455, 0.003);
}

TEST(Random, TruncatedNormalStopsAtTwoDeviations) {
  EXPECT_EQ(MeanOf("TruncatedNormal", [](double x) -> double { return std::abs(x) < 2; }), 1);
  EXPECT_NEAR(MeanOf("TruncatedNormal", [](double x) { return x * x; }), 0.7737, 0.012);
}

TEST(Random, MultinomialFollowsItsLogits) {
  const Outcome drawn = Op("Multinomial", {{"seed", 1}})
                            .Run(Floats({1, 3}, {0, -INFINITY, std::log(3.0F)}), Scalar(kDraws));
  EXPECT_EQ(std::ranges::count(drawn[0].values<int64_t>(), 1), 0);
  EXPECT_NEAR(std::ranges::count(drawn[0].values<int64_t>(), 2), 0.75 * kDraws, 550);
}

TEST(Random, IntegersStayWithinTheirBounds) {
  const Outcome drawn =
      Op("RandomUniformInt", {{"seed", 1}}).Run(Ints({1000}), Scalar(-2), Scalar(3));
  EXPECT_EQ(std::ranges::min(drawn[0].values<int32_t>()), -2);
  EXPECT_EQ(std::ranges::max(drawn[0].values<int32_t>()), 2);
}

TEST(Random, ShufflePermutes) {
  const Tensor sorted = Iota({50});
  const Outcome shuffled = Op("RandomShuffle", {{"seed", 1}}).Run(sorted);
  EXPECT_THAT(shuffled, Not(Is(sorted)));
  EXPECT_TRUE(std::ranges::is_permutation(shuffled[0].values<float>(), sorted.values<float>()));
}

TEST(Random, ASeedRepeatsASessionsSequence) {
  Graph g;
  const auto seeded =
      g.Op("RandomUniform", {Ints({8})}, {{"dtype", DType::kFloat32}, {"seed2", 7}});
  const auto unseeded = g.Op("RandomUniform", {Ints({8})}, {{"dtype", DType::kFloat32}});
  const Session session = g.Load();
  const Outcome first = TryRun(session, {}, {seeded, unseeded});
  EXPECT_THAT(TryRun(session, {}, {seeded})[0], Not(Is(first[0])));
  EXPECT_THAT(g.Run({}, {seeded}), Is(first[0]));
  EXPECT_THAT(g.Run({}, {unseeded})[0], Not(Is(first[1])));
}

TEST(Random, AGeneratorsCounterCarries) {
  Graph g;
  g.Node("v", "VarHandleOp", {}, {{"dtype", DType::kInt64}, {"shape", Attribute::Shape({3})}});
  const auto init = g.Op("AssignVariableOp", {"v", Longs({-1, 0, 9})});
  const auto skip = g.Op("RngReadAndSkip", {"v", Scalar(1), Scalar(uint64_t{1}), "^" + init});
  EXPECT_THAT(
      g.Run({}, {skip, g.Op("ReadVariableOp", {"v", "^" + skip}, {{"dtype", DType::kInt64}})}),
      Yields({Longs({-1, 0, 9}), Longs({255, 1, 9})}));
}

}  // namespace
}  // namespace runnel::testing

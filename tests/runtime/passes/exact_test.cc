// Under Precision::kExact, what follows a product gives the very bits that its ops give one by one.

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

// Checks that `y` is bit for bit what it is if every one of `stops` is fetched too, which keeps
// them from being fused. Returns the ops of its steps.
std::vector<std::string> ExactSteps(const Graph& g, const Tensor& x, const std::string& y,
                                    std::vector<std::string> stops) {
  const Session session = g.Load({.threads = 1, .precision = Precision::kExact});
  stops.push_back(y);
  Profile profile;
  EXPECT_THAT(session.Run({{"x", x}}, {y}, {}, {.profile = &profile})[0],
              Is(session.Run({{"x", x}}, stops).back()));
  std::vector<std::string> ops;
  for (const StepProfile& step : profile.Steps()) ops.push_back(step.op);
  std::erase(ops, "(output)");
  return ops;
}

// A product, and then ops that each take the one before.
class Exact : public ::testing::Test {
 protected:
  void Then(const std::string& op, std::vector<Graph::Source> others = {},
            const Attributes& attributes = {}) {
    others.insert(others.begin(), tensors_.back());
    tensors_.push_back(g_.Op(op, others, attributes));
  }
  std::vector<std::string> Check() const {
    return ExactSteps(g_, Random({2, 3, 5, 16}), tensors_.back(), tensors_);
  }

  Graph g_;
  std::vector<std::string> tensors_ = {
      g_.Op("BatchMatMulV2", {g_.Input("x"), Random({16, 16}, 2)})};
};

TEST_F(Exact, StillFusesABiasAndAnActivation) {
  Then("BiasAdd", {Random({16}, 3)});
  Then("Relu");
  EXPECT_THAT(Check(), ElementsAre("BatchMatMulV2+BiasAdd+Relu"));
}

TEST_F(Exact, KeepsTwoShiftsApart) {
  Then("AddV2", {Scalar(12582912.0F)});
  Then("Sub", {Scalar(12582912.0F)});
  EXPECT_EQ(Check().size(), 1);
}

TEST_F(Exact, AddsAResidualBeforeALaterBias) {
  Then("AddV2", {"x"});
  Then("BiasAdd", {Random({16}, 3)});
  EXPECT_EQ(Check().size(), 1);
}

TEST_F(Exact, LeavesScalesOutOfTheWeights) {
  Then("Mul", {Random({16}, 3)});
  Then("RealDiv", {Scalar(3.0F)});
  EXPECT_EQ(Check().size(), 1);
}

TEST_F(Exact, LeavesABatchNormOutOfTheWeights) {
  Then("FusedBatchNormV3", {Random({16}, 3), Random({16}, 4), Random({16}, 5), Iota({16})},
       {{"is_training", false}, {"epsilon", 0.5}, {"U", DType::kFloat32}});
  EXPECT_EQ(Check().size(), 1);
}

TEST(ExactPasses, RoundAConstantPowerLikeAnyOther) {
  Graph g;
  g.Node("constant", "Pow", {g.Input("x"), Scalar(4.0F)});
  g.Node("fed", "Pow", {"x", g.Input("power")});
  const std::vector<Tensor> powers =
      g.Load({.precision = Precision::kExact})
          .Run({{"x", Random({64})}, {"power", Scalar(4.0F)}}, {"constant", "fed"});
  EXPECT_THAT(powers[0], Is(powers[1]));
}

TEST(ExactPasses, KeepANormsOwnArithmetic) {
  Graph g;
  const auto mean = [&](const std::string& x) {
    return g.Op("Mean", {x, Ints({-1})}, {{"keep_dims", true}});
  };
  const auto m = mean(g.Input("x"));
  const auto variance = mean(g.Op("SquaredDifference", {"x", m}));
  const auto r = g.Op("Rsqrt", {g.Op("AddV2", {variance, Scalar(1e-3F)})});
  const auto scaled = g.Op("Mul", {"x", r});
  const auto y = g.Op("Sub", {scaled, g.Op("Mul", {m, r})});
  EXPECT_THAT(Steps(g, Random({4, 32}), {y}), Contains("LayerNorm"));
  EXPECT_THAT(ExactSteps(g, Random({4, 32}), y, {m, r, scaled}), Not(Contains("LayerNorm")));
}

TEST(ExactPasses, NormalizeAttentionsWeightsBeforeTheyAreUsed) {
  Graph g;
  const auto scores = g.Op("BatchMatMulV2", {g.Input("x"), "x"}, {{"adj_y", true}});
  const auto scaled = g.Op("RealDiv", {scores, Scalar(3.0F)});
  const auto weights = g.Op("Softmax", {scaled});
  const auto y = g.Op("BatchMatMulV2", {weights, "x"});
  EXPECT_THAT(Steps(g, Random({2, 9, 8}), {y}), ElementsAre("Attention"));
  ExactSteps(g, Random({2, 9, 8}), y, {scores, scaled, weights});
}

}  // namespace
}  // namespace runnel::testing

// The ways that libraries write attention and norms. changing_shapes_test.cc mixes them at random.

#include <string>

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

// The input has [batch, length, heads, depth] sizes.
class FuseAttention : public ::testing::Test {
 protected:
  std::string HeadsFirst(const std::string& y) {
    return g_.Op("Transpose", {y, Ints({0, 2, 1, 3})});
  }
  std::string Scores() {
    return g_.Op("BatchMatMulV2", {HeadsFirst(x_), HeadsFirst(x_)}, {{"adj_y", true}});
  }
  std::string Weigh(const std::string& scores) {
    return HeadsFirst(g_.Op("BatchMatMulV2", {g_.Op("Softmax", {scores}), HeadsFirst(x_)}));
  }
  std::vector<std::string> StepsTo(const std::vector<std::string>& fetches) {
    return Steps(g_, Random({2, 5, 3, 4}), fetches);
  }

  Graph g_;
  const std::string x_ = g_.Input("x", DType::kFloat32, Sizes{-1, -1, 3, 4});
};

TEST_F(FuseAttention, TakesAScaleAndABias) {
  const auto scaled = g_.Op("RealDiv", {Scores(), Scalar(3.0F)});
  EXPECT_THAT(StepsTo({Weigh(g_.Op("AddV2", {Random({1, 3, 5, 5}), scaled}))}),
              ElementsAre("Attention"));
}

TEST_F(FuseAttention, TakesASelectAndASoftCap) {
  const auto capped = g_.Op("Mul", {g_.Op("Tanh", {Scores()}), Scalar(5.0F)});
  const auto masked =
      g_.Op("SelectV2", {Bools({true, false, true, true, false}), capped, Scalar(-1e9F)});
  EXPECT_THAT(StepsTo({Weigh(masked)}), ElementsAre("Attention"));
}

TEST_F(FuseAttention, TakesAMaskAfterTheSoftmax) {
  const auto mask = g_.Op("Sum", {x_, Ints({0, 2, 3})});
  const auto weights = g_.Op("Mul", {g_.Op("Softmax", {g_.Op("AddV2", {Scores(), mask})}), mask});
  const auto y = HeadsFirst(g_.Op("BatchMatMulV2", {weights, HeadsFirst(x_)}));
  EXPECT_THAT(StepsTo({y}), UnorderedElementsAre("Sum", "Attention"));
}

TEST_F(FuseAttention, TakesEinsums) {
  const auto scores = g_.Op("Einsum", {x_, x_}, {{"equation", "aecd,abcd->acbe"}});
  const auto y =
      g_.Op("Einsum", {g_.Op("Softmax", {scores}), x_}, {{"equation", "acbe,aecd->abcd"}});
  EXPECT_THAT(StepsTo({y}), ElementsAre("Attention"));
}

TEST_F(FuseAttention, LeavesScoresThatAreReadElsewhere) {
  const auto scores = Scores();
  EXPECT_THAT(StepsTo({Weigh(scores), scores}), Not(Contains("Attention")));
}

TEST(FuseLayerNorms, TakesAnRmsNorm) {
  Graph g;
  const auto x = g.Input("x", DType::kFloat32, Sizes{-1, -1, 6});
  const auto mean =
      g.Op("Mean", {g.Op("Pow", {x, Scalar(2.0F)}), Ints({-1})}, {{"keep_dims", true}});
  const auto unit = g.Op("Mul", {x, g.Op("Rsqrt", {g.Op("AddV2", {mean, Scalar(1e-6F)})})});
  EXPECT_THAT(Steps(g, Random({2, 3, 6}), {g.Op("Mul", {Random({6}), unit})}),
              ElementsAre("RmsNorm"));
}

TEST(ShareResults, ComputesOnceWhatIsWrittenTwice) {
  Graph g;
  g.Input("x");
  const auto sums = [&](bool reverse) {
    return g.Op("Cumsum", {"x", Scalar(0)}, {{"reverse", reverse}});
  };
  const auto y = g.Op("AddN", {sums(false), sums(true), sums(false)});
  EXPECT_THAT(Steps(g, Random({5}), {y}), UnorderedElementsAre("Cumsum", "Cumsum", "AddN"));
}

}  // namespace
}  // namespace runnel::testing

// Chains that run a slice at a time, against the plain graph. The tensors are larger than any L2.

#include <random>

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Pointwise(Graph& g, const std::string& x, int64_t from, int64_t to) {
  return g.Op("Conv2D", {x, Random({1, 1, from, to})},
              {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
}

std::string Depthwise(Graph& g, const std::string& x, int64_t channels) {
  return g.Op("DepthwiseConv2dNative", {x, Random({3, 3, channels, 1})},
              {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
}

TEST(SliceChains, RunsAResidualBlockInBands) {
  Graph g;
  const auto x = g.Input("x");
  const auto y = Pointwise(g, Depthwise(g, Pointwise(g, x, 4, 48), 48), 48, 4);
  EXPECT_THAT(Steps(g, Random({1, 400, 50, 4}), {g.Op("AddV2", {y, x})}),
              ElementsAre("Conv2D > DepthwiseConv2dNative > Conv2D+AddV2"));
}

TEST(SliceChains, RunsDenseLayersOnPartsOfTheBatch) {
  Graph g;
  const auto hidden = g.Op("Tanh", {g.Op("MatMul", {g.Input("x"), Random({8, 100})})});
  const auto y = g.Op("Softmax", {g.Op("MatMul", {hidden, Random({100, 70})})});
  for (const int threads : {1, 3}) {
    EXPECT_THAT(Steps(g, Random({20'011, 8}), {y}, threads),
                ElementsAre("MatMul+Tanh > MatMul > Softmax"));
  }
}

TEST(SliceChains, RunsWithMoreThreadsThanRows) {
  Graph g;
  const auto y = Pointwise(g, Depthwise(g, Pointwise(g, g.Input("x"), 24, 144), 144), 144, 24);
  EXPECT_THAT(Steps(g, Random({1, 56, 56, 24}), {y}, 64), Contains(HasSubstr(">")));
}

TEST(SliceChains, StopsAtATensorThatIsFetched) {
  Graph g;
  const auto wide = Pointwise(g, g.Input("x"), 4, 48);
  EXPECT_THAT(Steps(g, Random({1, 400, 50, 4}), {wide, Depthwise(g, wide, 48)}),
              Not(Contains(HasSubstr(">"))));
}

TEST(SliceChains, MatchesThePlainGraphForAnyWindows) {
  constexpr int kDraws = 24;
  constexpr int64_t kChannels = 24;
  int sliced = 0;
  for (int seed = 0; seed < kDraws; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
    Graph g;
    std::string y = Pointwise(g, g.Input("x"), 2, kChannels);
    for (int64_t count = 1 + below(3); count > 0; --count) {
      const int64_t size = 1 + below(4);
      const int64_t stride = 1 + below(2);
      Attributes attrs = {{"strides", {1, stride, stride, 1}},
                          {"padding", below(2) == 0 ? "SAME" : "VALID"}};
      if (const int64_t kind = below(4); kind == 0) {
        attrs.insert({"ksize", {1, size, 2, 1}});
        y = g.Op("MaxPool", {y}, attrs);
      } else if (kind == 1) {
        y = g.Op("Tanh", {g.Op("Mul", {y, Random({kChannels}, seed)})});
      } else {
        if (stride == 1) attrs.insert({"dilations", {1, 1 + below(3), 1, 1}});
        y = g.Op(kind == 2 ? "Conv2D" : "DepthwiseConv2dNative",
                 {y, Random({size, kind == 2 ? 1 : 3, kChannels, kind == 2 ? kChannels : 1}, seed)},
                 attrs);
      }
    }
    const int threads = 1 + seed % 3;
    const Tensor x = Random({1 + below(2), 1500 + below(100), 30, 2}, seed);
    sliced +=
        static_cast<int>(::testing::Value(Steps(g, x, {y}, threads), Contains(HasSubstr(">"))));
  }
  EXPECT_GT(sliced, kDraws / 2);
}

}  // namespace
}  // namespace runnel::testing

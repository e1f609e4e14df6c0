// Models that are narrow already, which compute in float32 and are fused as such.

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

constexpr DType kHalf = DType::kBFloat16;
constexpr DType kFloat = DType::kFloat32;

std::string Cast(Graph& g, const Graph::Source& x, DType dtype) {
  return g.Op("Cast", {x}, {{"DstT", dtype}});
}

// A dense layer as Keras writes it under a policy of `dtype`.
std::string Dense(Graph& g, const std::string& x, DType dtype) {
  const auto product = g.Op("MatMul", {x, Cast(g, Random({8, 8}, 2), dtype)});
  return g.Op("Relu", {g.Op("BiasAdd", {product, Cast(g, Random({8}, 3), dtype)})});
}

struct Result {
  Tensor y;
  std::vector<std::string> ops;
};

Result RunOnce(const Graph& g, const Tensor& x, const std::string& y,
               const SessionOptions& options = {.threads = 1}) {
  Profile profile;
  Result result{g.Load(options).Run({{"x", x}}, {y}, {}, {.profile = &profile})[0], {}};
  for (const StepProfile& step : profile.Steps()) result.ops.push_back(step.op);
  std::erase(result.ops, "(output)");
  return result;
}

// `write` adds a model that computes in a type, and returns its float32 output.
void ExpectLikeItsTwin(const std::function<std::string(Graph&, DType)>& write, const Tensor& x) {
  Graph twin;
  const Result expected = RunOnce(twin, x, write(twin, kFloat));
  for (const DType half : {DType::kFloat16, DType::kBFloat16}) {
    Graph g;
    const Result actual = RunOnce(g, x, write(g, half));
    EXPECT_THAT(actual.y, Is(expected.y));
    EXPECT_THAT(actual.ops, ::testing::UnorderedElementsAreArray(expected.ops));
  }
}

TEST(WidenHalves, MakesAMixedModelItsFloatTwin) {
  ExpectLikeItsTwin(
      [](Graph& g, DType dtype) {
        const auto first = Dense(g, Cast(g, g.Input("x"), dtype), dtype);
        const auto turned =
            g.Op("Reshape", {g.Op("Transpose", {first, Ints({1, 0})}), g.Op("Shape", {first})});
        return Cast(g, g.Op("Softmax", {Dense(g, turned, dtype)}), kFloat);
      },
      Random({4, 8}));
}

TEST(WidenHalves, ReachesLoopsAndTheirLists) {
  ExpectLikeItsTwin(
      [](Graph& g, DType dtype) {
        Graph more;
        Graph step;
        const auto item =
            step.Op("TensorListGetItem", {"list", "i", Ints({-1, 8})}, {{"element_dtype", dtype}});
        const auto next = step.Op("Tanh", {step.Op("AddV2", {Dense(step, item, dtype), "state"})});
        const std::vector<std::string> carried = {"i", "state", "list"};
        const auto x = Cast(g, g.Input("x"), dtype);
        g.Node("loop", "While",
               {Scalar(0), Cast(g, Ones({2, 8}), dtype),
                g.Op("TensorListFromTensor", {x, Ints({-1, 8})})},
               {{"cond", g.Function("more", carried, more, {more.Op("Less", {"i", Scalar(3)})})},
                {"body", g.Function("step", carried, step,
                                    {step.Op("AddV2", {"i", Scalar(1)}), next, "list"})}});
        return Cast(g, "loop:1", kFloat);
      },
      Random({3, 2, 8}));
}

TEST(WidenHalves, KeepsTheTypesOfFeedsFetchesAndBits) {
  Graph g;
  const auto y = g.Op("MatMul", {g.Input("x", kHalf), As(kHalf, Ones({2, 1}))});
  const auto bits = g.Op("Bitcast", {y}, {{"type", DType::kUint16}});
  EXPECT_THAT(g.Run({{"x", As(kHalf, Floats({1, 2}, {1, 2}))}}, {y, bits}),
              Yields({As(kHalf, Floats({1, 1}, {3})), Of<uint16_t>({1, 1}, {0x4040})}));
}

TEST(WidenHalves, KeepsACastThatIsThereToRound) {
  Graph g;
  const auto rounded = Cast(g, Cast(g, g.Input("x"), kHalf), kFloat);
  const auto product = g.Op("MatMul", {Cast(g, "x", kHalf), As(kHalf, Ones({1, 1}))});
  EXPECT_THAT(g.Run({{"x", Floats({1, 1}, {257})}}, {rounded, Cast(g, product, kFloat)}),
              Yields({Floats({1, 1}, {256}), Floats({1, 1}, {257})}));
}

TEST(WidenHalves, LeavesAGatheredTableNarrow) {
  Graph g;
  const auto rows =
      g.Op("GatherV2", {As(kHalf, Random({50, 8})), g.Input("x", DType::kInt32), Scalar(0)});
  const auto y = Dense(g, rows, kHalf);
  const Callable call = g.Load().Prepare({.feeds = {"x"}, .fetches = {y}});
  EXPECT_THAT(call.Explain({{Ints({1, 2})}}), HasSubstr("bfloat16[2,8]"));
}

TEST(WidenHalves, LeavesEachRoundingUnderExactOrWithNoProduct) {
  Graph g;
  const auto x = Cast(g, g.Input("x"), kHalf);
  const auto product = Cast(g, g.Op("MatMul", {x, As(kHalf, Ones({1, 1}))}), kFloat);
  const auto negated = Cast(g, g.Op("Neg", {x}), kFloat);
  const Tensor fed = Floats({1, 1}, {257});
  EXPECT_THAT(RunOnce(g, fed, product, {.precision = Precision::kExact}).y,
              Is(Floats({1, 1}, {256})));
  EXPECT_THAT(RunOnce(g, fed, negated).y, Is(Floats({1, 1}, {-256})));
}

// Whole numbers from x, as int8.
std::string Levels(Graph& g, float limit) {
  const auto rounded = g.Op("Round", {g.Op("Mul", {g.Input("x"), Scalar(200.0F)})});
  return Cast(g, g.Op("Maximum", {g.Op("Minimum", {rounded, Scalar(limit)}), Scalar(-limit)}),
              DType::kInt8);
}

const Tensor kWeights = Of<int8_t>({3, 2}, {127, -128, 5, -7, 100, 90});

TEST(WidenIntegers, MultipliesInFloatsWithTheSameResult) {
  Graph g;
  const auto rows = g.Op("Reshape", {Levels(g, 127), Ints({-1, 3})});
  const auto product = g.Op("BatchMatMulV3", {rows, kWeights}, {{"Tout", DType::kInt32}});
  const auto y = Cast(g, g.Op("Reshape", {product, Ints({2, 4, 2})}), kFloat);
  const Result result = RunOnce(g, Random({2, 4, 3}), y);
  EXPECT_THAT(result.y, Is(RunOnce(g, Random({2, 4, 3}), y, {.optimize = false}).y));
  EXPECT_THAT(result.ops, UnorderedElementsAre("Mul+Round+Minimum+Maximum", "BatchMatMulV3"));
}

TEST(WidenIntegers, LeavesTheSumsInIntegersIfAskedToBeExact) {
  constexpr int kDepth = 5001;
  Graph g;
  const auto weights = Tensor::Copy<int8_t>({kDepth, 1}, std::vector<int8_t>(kDepth, 127));
  const auto product = g.Op("BatchMatMulV3", {Levels(g, 127), weights}, {{"Tout", DType::kInt32}});
  const Result result =
      RunOnce(g, Ones({1, kDepth}), Cast(g, product, kFloat), {.precision = Precision::kExact});
  EXPECT_THAT(result.y, Is(Floats({1, 1}, {static_cast<float>(127 * 127 * kDepth)})));
  EXPECT_THAT(result.ops, Contains("Cast"));
}

TEST(WidenIntegers, DropsTheCastsAroundAProductOfFloats) {
  Graph g;
  const auto product = g.Op("Einsum", {Cast(g, Levels(g, 127), kFloat), Cast(g, kWeights, kFloat)},
                            {{"equation", "ab,bc->ac"}});
  const auto y = Cast(g, Cast(g, product, DType::kInt32), kFloat);
  EXPECT_THAT(Steps(g, Random({4, 3}), {y}), Each(Not(HasSubstr("Cast"))));
}

TEST(WidenIntegers, KeepsCastsThatWrapOrCutAFraction) {
  for (const float limit : {150.0F, 100.5F}) {
    Graph g;
    EXPECT_THAT(Steps(g, Floats({-1, 0.3, 1}), {Cast(g, Levels(g, limit), kFloat)}),
                Contains("Cast"));
  }
}

TEST(FakeQuant, FoldsIntoTheWeightsAndFusesWithTheLayer) {
  Graph g;
  const auto fake = [&](const Graph::Source& x, float low, float high) {
    return g.Op("FakeQuantWithMinMaxVars", {x, Scalar(low), Scalar(high)});
  };
  const auto product =
      g.Op("MatMul", {g.Input("x", kFloat, Sizes{-1, 8}), fake(Random({8, 8}), -1, 1)});
  const auto y = fake(g.Op("Relu", {g.Op("BiasAdd", {product, Random({8}, 2)})}), 0, 2);
  EXPECT_THAT(Steps(g, Random({4, 8}, 3), {y}),
              ElementsAre(HasSubstr("MatMul+BiasAdd+Relu+FakeQuant")));
}

TEST(QuantizeAndDequantize, FusesWithTheLayerIfItsRangeIsConstant) {
  Graph g;
  const auto product = g.Op("MatMul", {g.Input("x", kFloat, Sizes{-1, 8}), Random({8, 8})});
  const auto y = g.Op("QuantizeAndDequantizeV4", {product, Scalar(-1.0F), Scalar(1.0F)},
                      {{"range_given", true}});
  EXPECT_THAT(Steps(g, Random({4, 8}, 3), {y}),
              ElementsAre(HasSubstr("MatMul+QuantizeAndDequantizeV4")));
}

}  // namespace
}  // namespace runnel::testing

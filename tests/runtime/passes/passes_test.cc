// Optimised against plain: each pass on its pattern.

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

std::string Conv(Graph& g, const std::string& x, const char* padding, int64_t channels = 4,
                 uint32_t seed = 1) {
  return g.Op("Conv2D", {x, Random({3, 3, channels, channels}, seed)},
              {{"strides", {1, 1, 1, 1}}, {"padding", padding}});
}

TEST(FuseEpilogues, TakesBiasBatchNormResidualAndRelu) {
  Graph g;
  const auto biased = g.Op("BiasAdd", {Conv(g, g.Input("x"), "SAME"), Random({4}, 2)});
  const auto normal =
      g.Op("FusedBatchNormV3", {biased, Random({4}, 3), Random({4}, 4), Random({4}, 5), Iota({4})},
           {{"is_training", false}, {"epsilon", 0.5}, {"U", DType::kFloat32}});
  EXPECT_THAT(Steps(g, Random({2, 5, 5, 4}), {g.Op("Relu", {g.Op("AddV2", {"x", normal})})}),
              ElementsAre("Conv2D+BiasAdd+FusedBatchNormV3+AddV2+Relu"));
}

TEST(FuseEpilogues, StopsAtATensorThatIsFetched) {
  Graph g;
  const auto biased = g.Op("BiasAdd", {Conv(g, g.Input("x"), "SAME"), Random({4})});
  EXPECT_THAT(Steps(g, Random({1, 5, 5, 4}), {biased, g.Op("Relu", {biased})}),
              UnorderedElementsAre("Conv2D+BiasAdd", "Relu"));
}

TEST(FuseEpilogues, LooksPastAReshape) {
  Graph g;
  const auto heads =
      g.Op("Reshape", {g.Op("MatMul", {g.Input("x"), Random({5, 6})}), Ints({-1, 2, 3})});
  EXPECT_THAT(Steps(g, Random({4, 5}),
                    {g.Op("Mul", {g.Op("AddV2", {heads, Random({2, 3})}), Random({3})})}),
              ElementsAre("MatMul+AddV2+Mul"));
}

TEST(FoldPadding, MovesPadIntoAConvolutionAndIntoAMaximumOfNonNegatives) {
  Graph g;
  const auto pad = [&](const std::string& x) {
    return g.Op("Pad", {x, Ints({4, 2}, {0, 0, 1, 0, 1, 1, 0, 0})});
  };
  const auto pool = [&](const std::string& x) {
    return g.Op("MaxPool", {pad(x)},
                {{"ksize", {1, 2, 2, 1}}, {"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  };
  const auto y = Conv(g, pad(g.Input("x")), "VALID");
  EXPECT_THAT(Steps(g, Random({1, 5, 5, 4}), {pool(g.Op("Relu", {y}))}),
              UnorderedElementsAre("Pad+Conv2D+Relu", "Pad+MaxPool"));
  EXPECT_THAT(Steps(g, Random({1, 5, 5, 4}), {pool(y)}),
              UnorderedElementsAre("Pad+Conv2D", "Pad", "MaxPool"));
}

TEST(FoldPadding, MakesADilatedConvolutionWithItsEpilogue) {
  Graph g;
  const auto split =
      g.Op("SpaceToBatchND", {g.Input("x"), Ints({2, 2}), Ints({2, 2}, {2, 3, 2, 3})});
  const auto joined =
      g.Op("BatchToSpaceND", {Conv(g, split, "VALID"), Ints({2, 2}), Ints({2, 2}, {0, 1, 0, 1})});
  EXPECT_THAT(Steps(g, Random({2, 7, 7, 4}), {g.Op("Relu", {joined})}),
              ElementsAre("SpaceToBatchND+Conv2D+Relu"));
}

TEST(FoldTransposes, LeavesOnlyTheProductsOfEinsums) {
  Graph g;
  const auto einsum = [&](const char* equation, const std::string& a) {
    return g.Op("Einsum", {a, "x"}, {{"equation", equation}});
  };
  const auto y =
      einsum("acbe,aecd->abcd", g.Op("LogSoftmax", {einsum("aecd,abcd->acbe", g.Input("x"))}));
  EXPECT_THAT(Steps(g, Random({1, 9, 3, 5}), {y}),
              UnorderedElementsAre("Einsum", "LogSoftmax", "Einsum"));
}

TEST(FoldTransposes, MakesOneOfTwoOrNone) {
  Graph g;
  const auto once = g.Op("Transpose", {g.Input("x"), Ints({1, 2, 0})});
  const auto steps = [&](const Tensor& permutation) {
    return Steps(g, Random({2, 3, 4}), {g.Op("Neg", {g.Op("Transpose", {once, permutation})})});
  };
  EXPECT_THAT(steps(Ints({0, 2, 1})), UnorderedElementsAre("Transpose", "Neg"));
  EXPECT_THAT(steps(Ints({2, 0, 1})), ElementsAre("Neg"));
}

class LayerNorm : public ::testing::Test {
 protected:
  std::string Mean(const std::string& x, int axis = -1, bool keep = true) {
    return g.Op("Mean", {x, Ints({axis})}, {{"keep_dims", keep}});
  }
  std::string Padded(const std::string& variance) {
    return g.Op("AddV2", {variance, Scalar(0.01F)});
  }

  Graph g;
  std::string x = g.Input("x");
};

TEST_F(LayerNorm, AsBatchNormalizationSpellsIt) {
  const auto mean = Mean(x);
  const auto factor =
      g.Op("Mul",
           {g.Op("Rsqrt", {Padded(Mean(g.Op("SquaredDifference", {x, mean})))}), Random({21}, 2)});
  const auto y = g.Op("AddV2", {g.Op("Mul", {x, factor}),
                                g.Op("Sub", {Random({21}, 3), g.Op("Mul", {mean, factor})})});
  EXPECT_THAT(Steps(g, Random({2, 3, 21}), {y}), ElementsAre("LayerNorm"));
}

TEST_F(LayerNorm, AsATextbookSpellsIt) {
  const auto centred = g.Op("Sub", {x, Mean(x)});
  const auto y =
      g.Op("RealDiv", {centred, g.Op("Sqrt", {Padded(Mean(g.Op("Square", {centred})))})});
  EXPECT_THAT(Steps(g, Random({4, 21}), {g.Op("Mul", {y, Random({21})})}),
              ElementsAre("LayerNorm"));
}

TEST_F(LayerNorm, WithTheVarianceCorrectedForRounding) {
  const auto centred = g.Op("Sub", {x, Mean(x)});
  const auto variance =
      g.Op("Sub", {Mean(g.Op("Square", {centred})), g.Op("Square", {Mean(centred)})});
  const auto factor = g.Op("Rsqrt", {Padded(g.Op("Maximum", {variance, Scalar(0.0F)}))});
  EXPECT_THAT(Steps(g, Random({4, 21}), {g.Op("Mul", {centred, factor})}),
              ElementsAre("LayerNorm"));
}

TEST_F(LayerNorm, AsKerasSpellsIt) {
  const auto normal = g.Op("FusedBatchNormV3",
                           {g.Op("Reshape", {x, Ints({1, 6, 21, 1})}), Ones({6}),
                            Tensor(DType::kFloat32, {6}), Ones({0}), Ones({0})},
                           {{"data_format", "NCHW"}, {"epsilon", 0.001}, {"U", DType::kFloat32}});
  const auto y =
      g.Op("AddV2", {g.Op("Mul", {g.Op("Reshape", {normal, Ints({2, 3, 21})}), Random({21}, 2)}),
                     Random({21}, 3)});
  EXPECT_THAT(Steps(g, Random({2, 3, 21}), {y}), ElementsAre("LayerNorm"));
}

TEST_F(LayerNorm, NotIfTheMeanIsSpreadDownTheColumns) {
  const auto centred = g.Op("Sub", {x, Mean(x, -1, /*keep=*/false)});
  const auto y = g.Op("Mul", {centred, g.Op("Rsqrt", {Padded(Mean(g.Op("Square", {centred})))})});
  EXPECT_THAT(Steps(g, Random({5, 5}), {y}), ::testing::Not(Contains("LayerNorm")));
}

TEST(FuseElementwise, MakesOneStepOfAChainWithASelect) {
  Graph g;
  const auto x = g.Input("x");
  const auto y = g.Op("SelectV2", {g.Op("Greater", {x, Random({7})}), g.Op("Tanh", {x}),
                                   g.Op("Mul", {x, Random({3, 1})})});
  EXPECT_THAT(Steps(g, Random({2, 3, 7}), {y}), ::testing::SizeIs(1));
}

// A Select between the rows of x that a Run picks, and their product with `slope`.
std::string SelectOfUnknownShape(Graph& g, const Tensor& slope) {
  const auto wanted = g.Op("Greater", {g.Op("Sum", {g.Input("x"), Scalar(1)}), Scalar(0.0F)});
  const auto rows = g.Op("GatherNd", {"x", g.Op("Where", {wanted})});
  return g.Op("Select", {g.Op("Greater", {rows, Scalar(0.5F)}), rows, g.Op("Mul", {rows, slope})});
}

TEST(FuseElementwise, TakesASelectBeforeItsShapeIsKnown) {
  Graph g;
  EXPECT_THAT(Steps(g, Random({20, 7}), {SelectOfUnknownShape(g, Random({7}, 1))}),
              Contains("Mul+Greater+Select"));
}

TEST(FuseElementwise, DoesNotLetTheBranchesOfASelectBroadcast) {
  Graph g;
  const auto y = SelectOfUnknownShape(g, Random({7}));
  EXPECT_THAT(g.Run({{"x", Iota({3, 1})}}, {y}),
              FailsWith(::testing::HasSubstr("t is [2,1] but e is [2,7]")));
}

TEST(MergeBranches, MakesOneStepOfPerFeatureArithmetic) {
  Graph g;
  g.Node("split", "Split", {Scalar(1), g.Input("x")}, {{"num_split", 5}});
  std::vector<Graph::Source> columns;
  columns.reserve(6);
  for (int i = 0; i < 5; ++i)
    columns.emplace_back(
        g.Op("Tanh", {g.Op("Mul", {"split:" + std::to_string(i), Scalar(1.0F + i)})}));
  columns.emplace_back(Scalar(-1));
  EXPECT_THAT(Steps(g, Random({3, 10}), {g.Op("ConcatV2", columns)}),
              ElementsAre("Mul+Tanh+ConcatV2"));
}

TEST(MergeBranches, TakesABranchWhoseNumbersHappenToBeEqual) {
  Graph g;
  g.Node("split", "Split", {Scalar(1), g.Input("x")}, {{"num_split", 5}});
  std::vector<Graph::Source> columns;
  columns.reserve(6);
  for (int i = 0; i < 5; ++i) {
    const auto scaled = g.Op("Mul", {"split:" + std::to_string(i), Scalar(1.0F + i)});
    columns.emplace_back(g.Op("Sub", {scaled, Scalar(3.0F)}));
  }
  columns.emplace_back(Scalar(-1));
  EXPECT_THAT(Steps(g, Random({3, 10}), {g.Op("ConcatV2", columns)}),
              ElementsAre("Mul+Sub+ConcatV2"));
}

TEST(HoistProjections, MultipliesAllTheStepsAtOnce) {
  Graph g;
  Graph condition;
  Graph body;
  const Attributes floats = {{"element_dtype", DType::kFloat32}};
  const std::vector<std::string> arguments = {"i", "h", "xs", "w"};
  const auto projected = body.Node(
      "project", "MatMul", {body.Op("TensorListGetItem", {"xs", "i", Ints({-1, 3})}, floats), "w"});
  g.Node(
      "loop", "While",
      {Scalar(0), Ones({2, 4}), g.Op("TensorListFromTensor", {g.Input("x"), Ints({-1, 3})}, floats),
       Random({3, 4})},
      {{"cond",
        g.Function("condition", arguments, condition, {condition.Op("Less", {"i", Scalar(5)})})},
       {"body", g.Function("body", arguments, body,
                           {body.Op("AddV2", {"i", Scalar(1)}),
                            body.Op("Tanh", {body.Op("AddV2", {projected, "h"})}), "xs", "w"})}});
  Steps(g, Random({5, 2, 3}), {"loop:1"});
  Profile profile;
  g.Load().Run({{"x", Random({5, 2, 3})}}, {"loop:1"}, {}, {.profile = &profile});
  EXPECT_THAT(profile.Table(), ::testing::HasSubstr("[5,2,3] [3,4] -> [5,2,4]"));
}

}  // namespace
}  // namespace runnel::testing

// What planning itself may cost and keep, and what a pass must leave alone.

#include <string>

#include "absl/strings/str_split.h"
#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

std::string PlanOf(const Graph& g, const Tensor& x, const std::string& y) {
  return g.Load().Prepare({{"x"}, {y}}).Explain({&x, 1});
}

// With static shapes the addend is fused for the Program, before any Transpose is looked at.
TEST(FoldTransposes, LeavesTheResultOfAProductWithAnAddend) {
  for (const int64_t rows : {2, 3}) {
    Graph g;
    const auto drawn = [&](const Tensor& shape, int seed) {
      return g.Op("RandomUniform", {shape}, {{"dtype", DType::kFloat32}, {"seed", seed}});
    };
    const int n = static_cast<int>(rows);
    const auto product =
        g.Op("BatchMatMulV2", {drawn(Ints({2, n, 4}), 1), drawn(Ints({2, 4, 5}), 2)});
    const auto sum = g.Op("AddV2", {product, drawn(Ints({2, n, 5}), 3)});
    g.Input("x");
    EXPECT_THAT(Steps(g, Ones({}), {g.Op("Transpose", {sum, Ints({1, 0, 2})})}),
                AllOf(Contains("BatchMatMulV2+AddV2"), Contains("Transpose")));
  }
}

TEST(FuseEpilogues, ReshapesAnAddendThatComesAfterAReshape) {
  Graph g;
  const auto heads = [&](const std::string& y) { return g.Op("Reshape", {y, Ints({4, 2, 3})}); };
  const auto product = g.Op("MatMul", {g.Input("x"), Random({6, 6})});
  EXPECT_THAT(Steps(g, Random({4, 6}), {g.Op("AddV2", {heads(product), heads("x")})}),
              Contains("MatMul+AddV2"));
}

TEST(Specialize, MakesOneReshapeOfAnyRunOfThem) {
  Graph g;
  std::string y = g.Input("x");
  for (int i = 0; i < 1000; ++i) y = g.Op("Reshape", {y, i % 2 == 0 ? Ints({2, 3}) : Ints({3, 2})});
  EXPECT_THAT(PlanOf(g, Iota({6}), y), ContainsRegex("%1: float32.3,2. = Reshape.%0.*\nreturn %1"));
  EXPECT_THAT(g.Run({{"x", Iota({6})}}, {y}), Is(Iota({3, 2})));
}

// Fusing works out a scale and a shift for each element of a row.
TEST(ShortenReshapes, LeavesNoReshapesBetweenDenseLayers) {
  Graph g;
  std::string y = g.Input("x", DType::kFloat32, Sizes{-1, -1, 4});
  const auto shape = g.Op("Shape", {y});
  for (uint32_t layer = 1; layer <= 3; ++layer) {
    const auto product =
        g.Op("MatMul", {g.Op("Reshape", {y, Ints({-1, 4})}), Random({4, 4}, layer)});
    y = g.Op("Relu", {g.Op("Reshape", {product, shape})});
  }
  const std::string plan = PlanOf(g, Random({2, 3, 4}), y);
  EXPECT_THAT(std::vector<std::string>(absl::StrSplit(plan, " = Reshape(")), SizeIs(2 + 1)) << plan;
  EXPECT_THAT(Steps(g, Random({2, 3, 4}), {y}), SizeIs(3));
}

// As in a softmax over any axis but the last.
TEST(Specialize, FoldsThroughAnEmptyTensor) {
  Graph g;
  const auto none = g.Op("Range", {Scalar(1), Scalar(1), Scalar(1)});
  const auto order = g.Op("ConcatV2", {Ints({1}), none, Ints({0}), Scalar(0)});
  EXPECT_THAT(Steps(g, Random({2, 3}), {g.Op("Transpose", {g.Input("x"), order})}),
              ElementsAre("Transpose"));
}

TEST(FuseLayerNorms, LeavesARowOfMillionsAlone) {
  Graph g;
  const auto mean = [&](const std::string& x) {
    return g.Op("Mean", {x, Ints({0, 1, 2})}, {{"keep_dims", true}});
  };
  const auto centred = g.Op("Sub", {g.Input("x"), mean("x")});
  const auto y = g.Op("Mul", {centred, g.Op("Rsqrt", {mean(g.Op("Square", {centred}))})});
  EXPECT_THAT(PlanOf(g, Tensor(DType::kFloat32, {30, 40, 3}), y), HasSubstr("_LayerNorm"));
  EXPECT_THAT(PlanOf(g, Tensor(DType::kFloat32, {1000, 1000, 3}), y), Not(HasSubstr("_LayerNorm")));
}

TEST(PackHeldWeights, SaysSoInTheTypeUnlessSomethingElseReadsThem) {
  Graph g;
  const auto w = g.Const(Random({256, 256}));
  const auto y = g.Op("MatMul", {g.Input("x"), w});
  const auto z = g.Op("MatMul", {y, w}, {{"transpose_b", true}});
  EXPECT_THAT(PlanOf(g, Ones({2, 256}), y), HasSubstr("float32[256,256] in panels of"));
  EXPECT_THAT(PlanOf(g, Ones({2, 256}), z), Not(HasSubstr("panels")));
  EXPECT_THAT(Steps(g, Random({2, 256}), {y}), SizeIs(1));
}

TEST(FoldVariables, GivingAVariableItsOwnValueIsNoWrite) {
  Graph g;
  const Attributes type = {{"dtype", DType::kFloat32}};
  const auto v =
      g.Op("VarHandleOp", {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({2})}});
  const auto start = g.Op("AssignVariableOp", {v, Floats({1, 2})});
  const auto value = g.Op("ReadVariableOp", {v}, type);
  const auto again = g.Op("AssignVariableOp", {v, value});
  const auto y = g.Op("Mul", {g.Input("x"), value, "^" + again});
  const auto between = g.Op("AssignVariableOp", {v, Floats({7, 7}), "^" + value});
  const auto put_back = g.Op("AssignVariableOp", {v, value, "^" + between});
  const Session session = g.Load();
  session.Run({}, {}, {start});
  const Tensor x = Ones({2});
  EXPECT_THAT(session.Prepare({.feeds = {"x"}, .fetches = {y}}).Explain({&x, 1}),
              Not(HasSubstr("Variable")));
  session.Run({}, {}, {put_back});
  EXPECT_THAT(TryRun(session, {{"x", x}}, {y}), Is(Floats({1, 2})));
}

class NarrowWeights : public ::testing::TestWithParam<DType> {
 protected:
  Tensor Narrow(const Sizes& shape) {
    return Op("Cast", {{"DstT", GetParam()}}).Run(Random(shape, 2))[0];
  }
  static Tensor Wide(const Tensor& narrow) {
    return Op("Cast", {{"DstT", DType::kFloat32}}).Run(narrow)[0];
  }

  // `op` on weights that the graph widens, against the same on weights that were widened before.
  void Check(const char* op, const Sizes& input, const Sizes& weights,
             const Attributes& attrs = {}) {
    SCOPED_TRACE(op);
    Graph g;
    const Tensor x = Random(input);
    const auto w = g.Op("Cast", {Narrow(weights)}, {{"DstT", DType::kFloat32}});
    const auto y = g.Op(op, {g.Input("x"), w}, attrs);
    EXPECT_THAT(PlanOf(g, x, y), HasSubstr(" as " + std::string(DTypeName(GetParam()))));
    const Tensor wide = Wide(Narrow(weights));
    EXPECT_THAT(g.Run({{"x", x}}, {y, w, g.Op("Neg", {w})}),
                Yields({IsNear(Op(op, attrs).Run(x, wide)[0], {1e-4, 1e-3}), wide,
                        Op("Neg").Run(wide)[0]}));
  }
};

TEST_P(NarrowWeights, StayNarrowForEachOpThatPacksThem) {
  const Attributes window = {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}};
  Check("MatMul", {3, 256}, {256, 260});
  Check("MatMul", {256, 3}, {260, 256}, {{"transpose_a", true}, {"transpose_b", true}});
  Check("BatchMatMulV2", {4, 3, 128}, {4, 128, 130});
  Check("Conv2D", {1, 16, 16, 96}, {3, 3, 96, 96}, window);
  Check("Conv2D", {1, 4, 4, 256}, {1, 1, 256, 256}, window);
  Check("DepthwiseConv2dNative", {1, 3, 3, 8192}, {3, 3, 8192, 1}, window);
}

TEST_P(NarrowWeights, ArePackedOnceForAllBatchSizes) {
  Graph g;
  const auto y = g.Op("MatMul", {g.Input("x", GetParam()), Narrow({512, 512})});
  const Session session = g.Load({.runtime = Runtime({.threads = 1, .memory_limit = 3 << 20})});
  for (int64_t batch = 1; batch <= 8; ++batch)
    EXPECT_THAT(TryRun(session, {{"x", Narrow({batch, 512})}}, {y}), Succeeds()) << batch;
}

INSTANTIATE_TEST_SUITE_P(Halves, NarrowWeights,
                         ::testing::Values(DType::kFloat16, DType::kBFloat16));

}  // namespace

}  // namespace runnel::testing

#include "tests/fixtures/block.h"
#include "tests/fixtures/busy_graph.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// An op that passes its input on, and counts what is done with it.
struct Counted {
  CustomOp op(const std::string& name, bool stateful) {
    const auto prepare = [this](OpSetup& setup) -> CustomOp::Kernel {
      ++preparations;
      setup.Output(0, setup.shape(0));
      return [this](std::span<const Tensor> in, std::span<Tensor> out) {
        ++runs;
        out[0] = in[0];
      };
    };
    return {name, "x: float32 -> y: float32", prepare, stateful};
  }

  int preparations = 0;
  int runs = 0;
};

TEST(WarmUp, LeavesTheFirstRunNothingToPlanOrToPack) {
  Counted pure;
  Graph g;
  g.Node("y", "Pure",
         {g.Op("MatMul", {g.Input("x", DType::kFloat32, Sizes{-1, 64}), Ones({64, 200})})});
  const Session session = g.Load({.threads = 1, .custom_ops = {pure.op("Pure", false)}});
  const Callable call = session.Prepare({{"x"}, {"y"}});
  for (const int64_t rows : {3, 50}) call.WarmUp({{rows, 64}});
  const int preparations = pure.preparations;
  const size_t peak = session.runtime().memory().peak;
  for (const int64_t rows : {50, 3}) {
    const Tensor x = Ones({rows, 64});
    std::vector<Tensor> outputs;
    for (int i = 0; i < 1000; ++i) call.Run({&x, 1}, outputs);
    EXPECT_THAT(outputs[0], Is(Full({rows, 200}, 64)));
  }
  EXPECT_EQ(pure.preparations, preparations);
  EXPECT_LE(session.runtime().memory().peak, peak + 50 * 200 * sizeof(float) * 3 / 2);
}

TEST(WarmUp, RunsNoStatefulOp) {
  Graph g;
  g.Node("v", "VariableV2", {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({})}});
  g.Node("init", "Assign", {"v", Scalar(5.0F)});
  const auto noise = g.Op("RandomUniform", {Ints({2})}, {{"dtype", DType::kFloat32}, {"seed", 1}});
  g.Node("y", "AddV2",
         {g.Op("AddV2", {g.Input("x"), noise}), g.Op("AssignAdd", {"v", Scalar(1.0F)})});
  const auto first_result = [&](bool warm) {
    const Session session = g.Load();
    session.Run({}, {}, {"init"});
    if (warm) session.Prepare({{"x"}, {"y"}}).WarmUp({{2}});
    return session.Run({{"x", Ones({2})}}, {"y"})[0];
  };
  EXPECT_THAT(first_result(true), Is(first_result(false)));
}

TEST(WarmUp, LeavesAloneWhatAStatefulOpWouldPassOn) {
  Graph g;
  const auto printed = g.Op("Print", {Floats({1, 2}), g.Input("x")});
  g.Node("y", "Mul", {printed, "x"});
  const Session session = g.Load();
  session.Prepare({{"x"}, {"y"}}).WarmUp({{2}});
  EXPECT_THAT(TryRun(session, {{"x", Ones({2})}}, {"y"}), Is(Floats({1, 2})));
}

TEST(WarmUp, EndsAnyLoopAndRunsNoStatefulOpInIt) {
  Counted pure;
  Counted effect;
  Graph g;
  const auto body = [](Block& b, const Block::Tensors& in) {
    return Block::Tensors{b.Op("Pure", {b.Op("Effect", {in[1]})})};
  };
  const auto y = Block(g, FlowStyle::kIf).Loop(INT32_MAX, {g.Input("x")}, {}, body)[0];
  g.Load({.threads = 1, .custom_ops = {pure.op("Pure", false), effect.op("Effect", true)}})
      .Prepare({{"x"}, {y}})
      .WarmUp({{4}});
  EXPECT_EQ(effect.runs, 0);
}

TEST(WarmUp, RefusesBadShapesButNotBadZeros) {
  Graph g;
  g.Node("y", "MatMul", {g.Input("x", DType::kFloat32, Sizes{-1, -1}), Ones({4, 2})});
  g.Node("inverse", "MatrixInverse", {"x"});
  const auto warming = [session = g.Load()](const char* fetch, const std::vector<Sizes>& shapes) {
    return Try([&] { session.Prepare({{"x"}, {fetch}}).WarmUp(shapes); });
  };
  EXPECT_THAT(warming("y", {}), FailsWith(HasSubstr("0 shapes")));
  EXPECT_THAT(warming("y", {{4}}), FailsWith(HasSubstr("feed \"x\" has shape [4]")));
  EXPECT_THAT(warming("y", {{-1, 4}}), FailsWith(HasSubstr("[?,4]")));
  EXPECT_THAT(warming("y", {{1, 3}}), FailsWith(HasSubstr("node \"y\"")));
  EXPECT_THAT(warming("inverse", {{2, 2}}), Succeeds());
}

}  // namespace
}  // namespace runnel::testing

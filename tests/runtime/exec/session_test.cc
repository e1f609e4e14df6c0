#include <future>
#include <thread>

#include "runnel/profile.h"
#include "runnel/testing.h"
#include "tests/fixtures/busy_graph.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

class OnThreads : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Session, OnThreads, ::testing::Values(1, 2, 4));

TEST_P(OnThreads, ServesMoreCallersThanWorkers) {
  const Session session =
      Busy().Load({.runtime = Runtime({.threads = GetParam(), .idle_time = 1ms})});
  std::vector<std::future<void>> callers(6);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      for (int i = 0; i < 20; ++i) {
        const int64_t n = 1 + i % 4 * 60;
        ASSERT_THAT(TryRun(session, {{"x", Ones({n, 64})}}, {"sum", "positive"}),
                    Yields({Full({n, 64}, 256), Iota({n * 64}, DType::kInt64)}));
      }
    });
  }
}

TEST_P(OnThreads, StaysUsableAndLeaksNothingAfterAFailureInABranch) {
  Graph g = Busy();
  g.Node("pick", "GatherV2", {"positive", g.Input("i", DType::kInt32), Scalar(0)});
  const Session session = g.Load({.threads = GetParam()});
  const auto run = [&](int i) {
    return TryRun(session, {{"x", Ones({200, 64})}, {"i", Scalar(i)}}, {"sum", "pick"});
  };
  EXPECT_THAT(run(0), Succeeds());
  const size_t in_use = session.runtime().memory().in_use;
  EXPECT_THAT(run(-5), FailsWith(HasSubstr("node \"pick\"")));
  EXPECT_EQ(session.runtime().memory().in_use, in_use);
  EXPECT_THAT(run(3), Yields({Full({200, 64}, 256), Scalar(int64_t{3})}));
}

TEST(Session, AWorkerReturnsTheMemoryOfALargeRunWithNoFurtherCall) {
  const Runtime runtime({.threads = 2, .idle_time = 50ms});
  const Session session = Busy().Load({.runtime = runtime});
  Profile profile;
  session.Run({{"x", Ones({20'000, 64})}}, {"sum"}, {}, {.profile = &profile});
  while (runtime.memory().cached > 0 || profile.ChromeTrace().find("reclaim") == std::string::npos)
    std::this_thread::sleep_for(5ms);
  EXPECT_GT(runtime.memory().returned, 10 << 20);
  EXPECT_LT(runtime.memory().in_use, 1 << 20);
  EXPECT_THAT(profile.ChromeTrace(), HasSubstr("runnel/1"));
}

TEST(Session, FailsOnlyTheRunThatPassesTheMemoryLimit) {
  const Session session =
      Busy().Load({.runtime = Runtime({.threads = 1, .memory_limit = 1 << 20})});
  EXPECT_THAT(TryRun(session, {{"x", Ones({20'000, 64})}}, {"sum"}),
              FailsWith(ErrorCode::kResourceExhausted));
  EXPECT_THAT(TryRun(session, {{"x", Ones({2, 64})}}, {"sum"}), Is(Full({2, 64}, 256)));
}

TEST(Session, NamesWhatIsWrongWithACall) {
  const Session session = Busy().Load();
  EXPECT_THAT(TryRun(session, {{"x", Ones({2, 3})}}, {"sum"}),
              FailsWith(AllOf(HasSubstr("[2,3]"), HasSubstr("[?,64]"))));
  EXPECT_THAT(TryRun(session, {{"x", Ints({1})}}, {"sum"}),
              FailsWith(HasSubstr("int32 but the model takes float32")));
  EXPECT_THAT(TryRun(session, {}, {"sum"}), FailsWith(HasSubstr("\"x\" (Placeholder)")));
  EXPECT_THAT(TryRun(session, {}, {"postive"}),
              FailsWith(ErrorCode::kNotFound, HasSubstr("did you mean \"positive\"")));
}

TEST(Session, FeedsAndFetchesAnyTensor) {
  Graph g;
  g.Node("y", "Neg", {g.Node("middle", "Mystery", {})});
  EXPECT_THAT(g.Run({{"middle", Ints({2})}}, {"y", "middle", "y"}),
              Yields({Ints({-2}), Ints({2}), Ints({-2})}));
}

TEST(Session, InfersOutputShapesForInspect) {
  const Signature signature = Busy().Load().Inspect().signatures.at(0);
  EXPECT_THAT(signature.inputs, ElementsAre(Field(&TensorInfo::name, "x")));
  EXPECT_THAT(signature.outputs, ElementsAre(Field(&TensorInfo::shape, Sizes{-1, 64}),
                                             Field(&TensorInfo::dtype, DType::kInt64)));
}

TEST(Session, SeesEachNewValueOfAVariableThatItFolded) {
  Graph g;
  g.Node("v", "VarHandleOp", {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({1})}});
  g.Node("assign", "AssignVariableOp", {"v", g.Input("x")}, {{"dtype", DType::kFloat32}});
  g.Node("y", "Neg", {g.Op("ReadVariableOp", {"v"}, {{"dtype", DType::kFloat32}})});
  const Session session = g.Load();
  EXPECT_THAT(TryRun(session, {}, {"y"}), FailsWith(ErrorCode::kFailedPrecondition));
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F, 5.0F}) {
    session.Run({{"x", Floats({value})}}, {}, {"assign"});
    EXPECT_THAT(TryRun(session, {}, {"y"}), Is(Floats({-value})));
  }
}

TEST(Variables, CountEveryConcurrentUpdateAndLeaveEarlierReadsAlone) {
  Graph g;
  g.Node("v", "VarHandleOp", {}, {{"dtype", DType::kInt32}, {"shape", Attribute::Shape({})}});
  g.Node("init", "AssignVariableOp", {"v", Scalar(0)});
  g.Node("read", "ReadVariableOp", {"v"}, {{"dtype", DType::kInt32}});
  g.Node("add", "AssignAddVariableOp", {"v", Scalar(1)});
  const Session session = g.Load();
  session.Run({}, {}, {"init"});
  session.Run({}, {}, {"add"});
  const Outcome before = TryRun(session, {}, {"read"});
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int i = 0; i < 250; ++i) session.Run({}, {}, {"add"});
    });
  }
  callers.clear();
  EXPECT_THAT(TryRun(session, {}, {"read"}), Is(Scalar(1001)));
  EXPECT_THAT(before, Is(Scalar(1)));
}

TEST(Callable, OverwritesAnOutputOnlyIfNothingElseHoldsIt) {
  Graph g;
  const Callable negate =
      (g.Node("y", "Neg", {g.Input("x")}), g.Load().Prepare({.feeds = {"x"}, .fetches = {"y"}}));
  std::vector<Tensor> outputs;
  negate.Run(std::vector{Floats({1})}, outputs);
  const void* first = outputs[0].data();
  negate.Run(std::vector{Floats({2})}, outputs);
  EXPECT_EQ(outputs[0].data(), first);

  const Tensor kept = outputs[0];
  negate.Run(std::vector{Floats({3})}, outputs);
  EXPECT_THAT(kept, Is(Floats({-2})));
  negate.Run(outputs, outputs);
  EXPECT_THAT(outputs[0], Is(Floats({3})));
}

TEST(Tensor, OutlivesItsSessionAndCopiesOnWrite) {
  const Tensor result = Busy().Load({.threads = 2}).Run({{"x", Ones({1, 64})}}, {"sum"})[0];
  Tensor copy = result;
  copy.mutable_values<float>()[0] = 0;
  EXPECT_THAT(result, Is(Full({1, 64}, 256)));
  EXPECT_THAT(Try([&] { result.values<int32_t>(); }), FailsWith(HasSubstr("float32, not int32")));
}

TEST(Profile, GivesTheTypeThatEachStepComputesIn) {
  Graph g;
  g.Node("wide", "Neg", {g.Input("x", DType::kFloat64)});
  g.Node("late", "Neg", {g.Op("Where", {"x"})});
  Profile profile;
  g.Load().Run({{"x", Doubles({1, 0})}}, {"wide", "late"}, {}, {.profile = &profile});
  const auto step = [](const char* name, DType precision) {
    return Contains(
        AllOf(Field(&StepProfile::name, name), Field(&StepProfile::precision, precision)));
  };
  EXPECT_THAT(profile.Steps(), AllOf(step("wide", DType::kFloat64), step("late", DType::kInt64)));
  EXPECT_THAT(profile.Table(), ::testing::HasSubstr("float64"));
}

TEST(Profile, CountsCallsAndArithmetic) {
  const Session session = Busy().Load();
  Profile profile;
  for (int i = 0; i < 3; ++i)
    session.Run({{"x", Ones({2, 64})}}, {"sum"}, {}, {.profile = &profile});
  EXPECT_THAT(profile.Steps(),
              Contains(AllOf(Field(&StepProfile::name, "sum"), Field(&StepProfile::calls, 3),
                             Field(&StepProfile::flops, 3 * 2 * 2 * 64 * 64))));
  EXPECT_THAT(profile.Table(), HasSubstr("MatMul  [2,64] [64,64] -> [2,64]  sum"));
}

}  // namespace
}  // namespace runnel::testing

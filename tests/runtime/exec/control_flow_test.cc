#include <atomic>
#include <thread>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

// p ? -x : x[7]
Graph V1Conditional() {
  Graph g;
  g.Node("switch", "Switch", {g.Input("x"), g.Input("p", DType::kBool)});
  g.Node("else", "GatherV2", {"switch:0", Ints({7}), Scalar(0)});
  g.Node("y", "Merge", {"else", g.Op("Neg", {"switch:1"})});
  return g;
}

TEST(V1Conditional, RunsOnlyTheBranchThatIsTaken) {
  const Session session = V1Conditional().Load();
  const auto run = [&](bool p, const Tensor& x) {
    return TryRun(session, {{"x", x}, {"p", Scalar(p)}}, {"y", "y:1"});
  };
  EXPECT_THAT(run(true, Floats({1, 2})), Yields({Floats({-1, -2}), Scalar(1)}));
  EXPECT_THAT(run(false, Floats({1, 2})), FailsWith(HasSubstr("\"else\" (GatherV2)")));
  EXPECT_THAT(run(false, Iota({9})), Yields({Floats({7}), Scalar(0)}));
}

TEST(V1Conditional, RefusesToFetchADeadTensor) {
  EXPECT_THAT(V1Conditional().Run({{"x", Iota({9})}, {"p", Scalar(true)}}, {"else"}),
              FailsWith(HasSubstr("not taken")));
}

// Doubles x, or with `grows` repeats it, n times.
Graph V1Loop(bool grows) {
  Graph g;
  const auto enter = [&](const Graph::Source& x) {
    return g.Op("Enter", {x}, {{"frame_name", "loop"}});
  };
  g.Node("i", "Merge", {enter(Scalar(0)), "next_i"});
  g.Node("v", "Merge", {enter(g.Input("x")), "next_v"});
  const auto goes_on = g.Op("LoopCond", {g.Op("Less", {"i", enter(g.Input("n", DType::kInt32))})});
  const auto v = g.Op("Switch", {"v", goes_on});
  g.Node("next_i", "NextIteration",
         {g.Op("AddV2", {g.Op("Switch", {"i", goes_on}) + ":1", enter(Scalar(1))})});
  g.Node("next_v", "NextIteration",
         {grows ? g.Op("ConcatV2", {v + ":1", v + ":1", enter(Scalar(0))})
                : g.Op("AddV2", {v + ":1", v + ":1"})});
  g.Node("y", "Exit", {v});
  return g;
}

TEST(V1Loop, RunsAnyNumberOfTimes) {
  const Session session = V1Loop(false).Load();
  for (const int n : {0, 1, 5}) {
    EXPECT_THAT(TryRun(session, {{"x", Floats({3})}, {"n", Scalar(n)}}, {"y"}),
                Is(Floats({static_cast<float>(3 << n)})));
  }
}

TEST(V1Loop, MayChangeAShape) {
  EXPECT_THAT(V1Loop(true).Run({{"x", Ones({3})}, {"n", Scalar(4)}}, {"y"}), Is(Ones({48})));
}

TEST(V1Loop, RefusesToFetchFromInside) {
  EXPECT_THAT(V1Loop(false).Run({{"x", Ones({3})}, {"n", Scalar(4)}}, {"v"}),
              FailsWith(HasSubstr("inside a loop")));
}

// Swaps a and b while i != n.
Graph V2Loop() {
  Graph g;
  Graph condition;
  Graph body;
  const std::vector<std::string> arguments = {"i", "n", "a", "b"};
  g.Node("loop", "While", {Scalar(0), g.Input("n", DType::kInt32), g.Input("a"), g.Input("b")},
         {{"cond",
           g.Function("condition", arguments, condition, {condition.Op("NotEqual", {"i", "n"})})},
          {"body", g.Function("body", arguments, body,
                              {body.Op("AddV2", {"i", Scalar(2)}), "n", "b", "a"})}});
  return g;
}

TEST(V2Loop, SwapsValuesOfEqualAndOfDifferentShapes) {
  const Session session = V2Loop().Load();
  for (const Tensor& b : {Floats({3, 4}), Floats({3, 4, 5})}) {
    EXPECT_THAT(
        TryRun(session, {{"n", Scalar(6)}, {"a", Floats({1, 2})}, {"b", b}}, {"loop:2", "loop:3"}),
        Yields({b, Floats({1, 2})}));
  }
}

TEST(V2Loop, EndlessOneStopsAtATimeoutOrWhenCancelled) {
  const Session session = V2Loop().Load();
  const auto run = [&](int n, const RunOptions& options) {
    return Try([&] {
      session.Run({{"n", Scalar(n)}, {"a", Ones({2})}, {"b", Ones({2})}}, {"loop:2"}, {}, options);
    });
  };
  EXPECT_THAT(run(1, {.timeout = 5ms}), FailsWith(ErrorCode::kDeadlineExceeded));
  std::atomic<bool> cancel = false;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(5ms);
    cancel = true;
  });
  EXPECT_THAT(run(1, {.cancel = &cancel}), FailsWith(ErrorCode::kCancelled));
  EXPECT_THAT(run(4, {}), Succeeds());
}

TEST(V2Conditional, RaisesAShapeErrorOnlyIfItsBranchRuns) {
  Graph g;
  Graph then;
  Graph otherwise;
  g.Node("y", "If", {g.Input("p", DType::kBool), g.Input("x")},
         {{"then_branch", g.Function("then", {"x"}, then, {then.Op("Neg", {"x"})})},
          {"else_branch",
           g.Function("else", {"x"}, otherwise, {otherwise.Node("bad", "MatMul", {"x", "x"})})}});
  EXPECT_THAT(g.Run({{"p", Scalar(true)}, {"x", Floats({1})}}, {"y"}), Is(Floats({-1})));
  EXPECT_THAT(g.Run({{"p", Scalar(false)}, {"x", Floats({1})}}, {"y"}),
              FailsWith(AllOf(HasSubstr("y/bad"), HasSubstr("rank"))));
}

TEST(Case, TakesTheLastBranchForAnIndexOutOfRange) {
  Graph g;
  Graph first;
  g.Node("y", "Case", {g.Input("i", DType::kInt32), g.Input("x")},
         {{"branches",
           {g.Function("first", {"x"}, first, {first.Op("Neg", {"x"})}),
            g.Function("last", {"x"}, Graph(), {"x"})}}});
  for (const int i : {-1, 0, 1, 9}) {
    EXPECT_THAT(g.Run({{"i", Scalar(i)}, {"x", Floats({1})}}, {"y"}),
                Is(Floats({i == 0 ? -1.0F : 1.0F})));
  }
}

TEST(Call, NeedsOnlyTheOpsBehindTheResultsThatAreUsed) {
  Graph g;
  Graph body;
  const auto f = g.Function("f", {"x"}, body,
                            {body.Op("Neg", {"x"}), body.Op("Strange", {body.Op("Odd", {"x"})})});
  g.Node("call", "PartitionedCall", {g.Input("x")}, {{"f", f}});
  EXPECT_THAT(g.Run({{"x", Floats({1})}}, {"call:0"}), Is(Floats({-1})));
  EXPECT_THAT(g.Run({{"x", Floats({1})}}, {"call:1"}),
              FailsWith(ErrorCode::kUnimplemented, HasSubstr("Odd, Strange")));
}

TEST(Call, RefusesRecursion) {
  Graph g;
  Graph body;
  g.Function("again", {"x"}, body,
             {body.Op("PartitionedCall", {"x"}, {{"f", Attribute::Function("again")}})});
  EXPECT_THAT(g.Run({}, {g.Op("again", {Scalar(1)})}), FailsWith(HasSubstr("calls itself")));
}

}  // namespace
}  // namespace runnel::testing

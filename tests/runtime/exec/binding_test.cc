// What a new shape costs, and what it keeps of the first one's fusions.

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "runnel/custom_op.h"
#include "runnel/profile.h"
#include "runnel/testing.h"
#include "tests/fixtures/block.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> StepsOf(const Session& session, const Session::Feeds& feeds,
                                 const std::string& y) {
  Profile profile;
  session.Run(feeds, {y}, {}, {.profile = &profile});
  std::vector<std::string> ops;
  for (const StepProfile& step : profile.Steps()) ops.push_back(step.op);
  return ops;
}

// An op with no shape rule that gives its input, and says for which shape it is being prepared.
CustomOp Watch(const std::function<void(const Sizes&)>& prepared) {
  return {"Watch", "x: float32 -> y: float32", [=](OpSetup& op) -> CustomOp::Kernel {
            prepared(op.shape(0));
            op.Output(0, op.shape(0));
            return [](std::span<const Tensor> in, std::span<Tensor> out) { out[0] = in[0]; };
          }};
}

TEST(Binding, FusesAResidualWhoseShapeIsOnlyAssumedToBeEqual) {
  Graph g;
  const auto product = g.Op("MatMul", {g.Input("x", DType::kFloat32, Sizes{-1, 4}), Ones({4, 4})});
  const auto y = g.Op("AddV2", {product, g.Input("r", DType::kFloat32, Sizes{-1, 4})});
  const Session session = g.Load();
  for (const int64_t rows : {2, 5})
    EXPECT_THAT(StepsOf(session, {{"x", Ones({rows, 4})}, {"r", Ones({rows, 4})}}, y),
                Contains("MatMul+AddV2"));
  EXPECT_THAT(TryRun(session, {{"x", Ones({2, 4})}, {"r", Iota({1, 4})}}, {y}),
              Is(Floats({2, 4}, {4, 5, 6, 7, 4, 5, 6, 7})));
  EXPECT_THAT(TryRun(session, {{"x", Ones({2, 4})}, {"r", Ones({3, 4})}}, {y}),
              FailsWith(HasSubstr("(AddV2)")));
}

// The length is assumed to be 1, so that it broadcasts, and then no window fits.
TEST(Binding, ReportsTheModelsErrorWhereItsAssumptionsDoomANode) {
  Graph g;
  const auto x = g.Input("x", DType::kFloat32, Sizes{1, 1, -1, 1});
  const auto windows =
      g.Op("Conv2D", {x, Ones({1, 3, 1, 1})}, {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  const auto spread = g.Op("AddV2", {x, Ones({4, 1})});
  const Session session = g.Load();
  EXPECT_THAT(TryRun(session, {{"x", Ones({1, 1, 1, 1})}}, {spread, windows}),
              AllOf(FailsWith(ErrorCode::kInvalidArgument), FailsWith(HasSubstr("(Conv2D)"))));
  EXPECT_THAT(TryRun(session, {{"x", Ones({1, 1, 4, 1})}}, {spread, windows})[1],
              Is(Floats({1, 1, 2, 1}, {3, 3})));
}

TEST(Binding, FusesPastAnOpThatHasNoRule) {
  Graph g;
  const auto x = g.Op("Watch", {g.Input("x", DType::kFloat32, Sizes{-1, 4})});
  const auto y = g.Op("AddV2", {g.Op("MatMul", {x, Ones({4, 4})}), "x"});
  const Session session = g.Load({.threads = 1, .custom_ops = {Watch([](const Sizes&) {})}});
  for (const int64_t rows : {2, 5})
    EXPECT_THAT(StepsOf(session, {{"x", Ones({rows, 4})}}, y), Contains("MatMul+AddV2"));
}

TEST(Binding, KnowsShapesAgainAfterAResize) {
  Graph g;
  const auto image = g.Op("Reshape", {g.Input("x"), g.Input("shape", DType::kInt32)});
  const auto sized = g.Op("EnsureShape", {image}, {{"shape", Attribute::Shape({1, -1, -1, 3})}});
  const auto y = g.Op("Relu", {g.Op("ResizeBilinear", {sized, Ints({4, 4})})});
  const std::vector<Tensor> inputs = {Ones({12}), Ints({1, 2, 2, 3})};
  const Callable call = g.Load().Prepare({{"x", "shape"}, {y}});
  EXPECT_THAT(call.Explain(inputs), AllOf(HasSubstr("float32[1,?2,?3,3] = EnsureShape"),
                                          HasSubstr("float32[1,4,4,3] = _Map")));
  Outcome outcome;
  call.Run(inputs, outcome.outputs);
  EXPECT_THAT(outcome, Is(Ones({1, 4, 4, 3})));
}

TEST(Binding, CountsCropsByTheirIndices) {
  Graph g;
  const auto y =
      g.Op("CropAndResize", {Ones({1, 2, 2, 1}), g.Input("boxes", DType::kFloat32, Sizes{-1, -1}),
                             g.Input("picks", DType::kInt32, Sizes{-1}), Ints({1, 1})});
  const Session::Feeds feeds = {{"boxes", Ones({1, 0})}, {"picks", Tensor(DType::kInt32, {0})}};
  const auto shape = g.Op("Shape", {y});
  EXPECT_THAT(TryRun(g.Load(), feeds, {shape}), Is(Ints({0, 1, 1, 1})));
}

TEST(Binding, TunesOnlyAShapeThatKeepsComing) {
  Graph g;
  auto y = g.Input("x", DType::kFloat32, Sizes{-1, 32});
  for (const Sizes& shape : {Sizes{32, 64}, Sizes{64, 32}}) y = g.Op("MatMul", {y, Random(shape)});
  const Callable call = g.Load().Prepare({{"x"}, {y}});
  const Tensor first = Ones({16384, 32});
  const Tensor second = Ones({16000, 32});
  EXPECT_THAT(call.Explain({&first, 1}), HasSubstr("_Chain"));
  EXPECT_THAT(call.Explain({&second, 1}), Not(HasSubstr("_Chain")));
  std::vector<Tensor> outputs;
  for (int run = 0; run < 50; ++run) call.Run({&second, 1}, outputs);
  EXPECT_THAT(call.Explain({&second, 1}), HasSubstr("_Chain"));
}

TEST(Binding, LetsOtherCallersBindMeanwhile) {
  Graph g;
  const auto y = g.Op("Watch", {g.Input("x", DType::kFloat32, Sizes{-1})});
  std::promise<void> stuck;
  std::promise<void> released;
  std::atomic<bool> first = true;
  const auto block = [&](const Sizes& shape) {
    if (shape != Sizes{7} || !first.exchange(false)) return;
    stuck.set_value();
    released.get_future().wait();
  };
  const Session session = g.Load({.threads = 1, .custom_ops = {Watch(block)}});
  const auto run = [&](int64_t size) { return TryRun(session, {{"x", Iota({size})}}, {y}); };
  EXPECT_THAT(run(2), Is(Iota({2})));
  std::future<Outcome> slow = std::async(std::launch::async, run, 7);
  stuck.get_future().wait();
  EXPECT_THAT(run(9), Is(Iota({9})));
  released.set_value();
  EXPECT_THAT(slow.get(), Is(Iota({7})));
}

TEST(Binding, PlansAGrowingLoopOnce) {
  Graph g;
  Block top(g, FlowStyle::kIf);
  const auto body = [](Block& block, const Block::Tensors& in) -> Block::Tensors {
    const auto product = block.Op("MatMul", {in[1], Floats({2, 2}, {0, 1, 1, 0})});
    return {block.Op("ConcatV2", {block.Op("AddV2", {product, in[1]}), Ones({1, 2}), Scalar(0)})};
  };
  const auto y = top.Loop(3, {g.Input("x")}, {}, body)[0];
  const Tensor x = Ones({1, 2});
  const Session session = g.Load();
  EXPECT_THAT(session.Prepare({{"x"}, {y}}).Explain({&x, 1}),
              AllOf(HasSubstr("float32[?1,2] = MatMul"), HasSubstr("MatMul+AddV2")));
  EXPECT_THAT(TryRun(session, {{"x", x}}, {y}), Is(Floats({4, 2}, {8, 8, 4, 4, 2, 2, 1, 1})));
}

TEST(Inspect, KnowsTheRankOfAProductOfUnknowns) {
  Graph g;
  const auto kept =
      g.Op("Mul", {g.Input("x", DType::kFloat32, Sizes{-1, 4}), g.Input("keep_prob")});
  g.Node("y", "MatMul", {kept, Ones({4, 3})});
  EXPECT_EQ(g.Load().Inspect().signatures[0].outputs[0].shape, (Sizes{-1, 3}));
}

}  // namespace
}  // namespace runnel::testing

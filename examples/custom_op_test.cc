// Gives a Session an op of your own, and tests it with the harness:
//
//   ./bazelw test //examples:custom_op_test

#include <runnel/testing.h>

#include <algorithm>
#include <stdexcept>

namespace {

using namespace runnel::testing;
using ::testing::AllOf;
using ::testing::HasSubstr;

// Sets the elements below `threshold` to zero.
const runnel::CustomOp kThreshold = {
    .name = "Threshold",
    .signature = "x: float32 -> y: float32; threshold: f = 0",
    .prepare = [](runnel::OpSetup& op) {
      const float threshold = op.Float("threshold");
      if (threshold < 0) throw std::invalid_argument("the threshold is negative");
      op.Output(0, op.shape(0));
      return
          [threshold](std::span<const runnel::Tensor> inputs, std::span<runnel::Tensor> outputs) {
            std::ranges::transform(inputs[0].values<float>(),
                                   outputs[0].mutable_values<float>().begin(),
                                   [&](float x) { return x < threshold ? 0 : x; });
          };
    }};

Outcome RunThreshold(double threshold, const runnel::Tensor& x) {
  Graph g;
  g.Op("Neg", {g.Node("cut", "Threshold", {g.Input("x")}, {{"threshold", threshold}})});
  const runnel::Session session = g.Load({.custom_ops = {kThreshold}});
  return TryRun(session, {{"x", x}});
}

TEST(Threshold, RunsAmongOtherOps) {
  EXPECT_THAT(RunThreshold(2, Floats({1, 2, 3})), Is(Floats({0, -2, -3})));
}

TEST(Threshold, FailsWithTheNodesName) {
  EXPECT_THAT(RunThreshold(-1, Floats({1})),
              FailsWith(AllOf(HasSubstr("\"cut\""), HasSubstr("negative"))));
}

}  // namespace

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

CustomOp Giving(const std::string& name, const Tensor& result) {
  return {name, "x: float32 -> y: float32", [=](OpSetup&) {
            return [=](std::span<const Tensor>, std::span<Tensor> outputs) { outputs[0] = result; };
          }};
}

Outcome RunWith(const CustomOp& op, const Attributes& attributes = {}) {
  Graph g;
  const auto y = g.Op("Neg", {g.Op(op.name, {g.Input("x")}, attributes)});
  Outcome outcome;
  outcome.error = Try([&] {
                    outcome.outputs = g.Load({.custom_ops = {op}}).Run({{"x", Ones({2})}}, {y});
                  }).error;
  return outcome;
}

TEST(CustomOp, MayGiveAnyShapeAndReplaceABuiltIn) {
  EXPECT_THAT(RunWith(Giving("Relu", Floats({1, 2, 3}))), Is(Floats({-1, -2, -3})));
}

TEST(CustomOp, IsHeldToItsSignature) {
  EXPECT_THAT(RunWith(Giving("Mine", Ints({1}))), FailsWith(HasSubstr("declared as float32")));
  EXPECT_THAT(RunWith(Giving("Mine", {})), FailsWith(HasSubstr("output 0")));
  EXPECT_THAT(RunWith(Giving("Identity", {})), FailsWith(HasSubstr("cannot be replaced")));
  EXPECT_THAT(RunWith({"Mine", "x float", Giving("", {}).prepare}),
              FailsWith(HasSubstr("custom op \"Mine\"")));
}

TEST(CustomOp, ReadsAttributesOfTheKindsThatItDeclares) {
  const CustomOp op{"Mine", "x: float32 -> y: float32; sizes: list(i) = [], mode: s = 'a'",
                    [](OpSetup& setup) {
                      setup.Output(0, setup.Ints("sizes"));
                      if (setup.String("mode") != "a") setup.Float("mode");
                      return [](auto, auto) {};
                    }};
  EXPECT_THAT(RunWith(op, {{"sizes", {1, 2}}}), Is(Floats({1, 2}, {0, 0})));
  EXPECT_THAT(RunWith(op), Is(Scalar(0.0F)));
  EXPECT_THAT(RunWith(op, {{"mode", "b"}}), FailsWith(HasSubstr("no attribute \"mode\"")));
}

TEST(CustomOp, MayThrowAnything) {
  const CustomOp op{"Mine", "x: float32 -> y: float32",
                    [](OpSetup&) { return [](auto, auto) { throw 1; }; }};
  EXPECT_THAT(RunWith(op), FailsWith(ErrorCode::kInternal, HasSubstr("(Mine)")));
}

TEST(CustomOp, ThatIsStatefulRunsEachTime) {
  int calls = 0;
  const CustomOp count{"Count", "-> n: int32",
                       [&](OpSetup&) {
                         return
                             [&](auto, std::span<Tensor> outputs) { outputs[0] = Scalar(++calls); };
                       },
                       true};
  Graph g;
  const auto n = g.Op("Count", {});
  const Session session = g.Load({.custom_ops = {count}});
  EXPECT_THAT(TryRun(session, {}, {n}), Is(Scalar(1)));
  EXPECT_THAT(TryRun(session, {}, {n}), Is(Scalar(2)));
}

}  // namespace
}  // namespace runnel::testing

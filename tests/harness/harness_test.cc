#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

template <class Matcher, class Value>
std::string Explanation(const Matcher& matcher, const Value& value) {
  ::testing::StringMatchResultListener listener;
  EXPECT_FALSE(ExplainMatchResult(matcher, value, &listener));
  return listener.str();
}

TEST(TensorMatcher, NamesTheWorstElementAndBothValues) {
  EXPECT_EQ(Explanation(IsNear(Floats({2, 2}, {1, 2, 3, 4})), Floats({2, 2}, {1, 2.5, 5, 4})),
            "where 2 of 4 elements differ; the worst is at [1,0]: 5, expected 3");
}

TEST(TensorMatcher, ComparesTypeAndShapeFirst) {
  EXPECT_EQ(Explanation(Is(Ints({1})), Longs({1})), "where it is int64[1], not int32[1]");
  EXPECT_THAT(Ones({2, 1}), Not(Is(Ones({2}))));
}

TEST(TensorMatcher, AppliesToleranceOnlyToFloats) {
  EXPECT_THAT(Floats({100.5}), IsNear(Floats({100}), {.rtol = 0.01}));
  EXPECT_THAT(Floats({100.5}), Not(IsNear(Floats({100}))));
  EXPECT_THAT(Longs({(1LL << 60) + 1}), Not(IsNear(Longs({1LL << 60}), {.rtol = 0.5})));
}

TEST(TensorMatcher, LetsNanMatchOnlyNan) {
  EXPECT_THAT(Floats({NAN, INFINITY}), Is(Floats({NAN, INFINITY})));
  EXPECT_THAT(Floats({NAN}), Not(IsNear(Floats({0}))));
  EXPECT_THAT(Floats({1}), Not(IsNear(Floats({INFINITY}))));
}

TEST(OutcomeMatchers, TellErrorsFromOutputs) {
  const Outcome failure = Op("NoSuchOp").Run(Scalar(1));
  EXPECT_THAT(failure, FailsWith(ErrorCode::kUnimplemented, HasSubstr("NoSuchOp")));
  EXPECT_THAT(failure, Not(FailsWith(ErrorCode::kDataLoss)));
  EXPECT_THAT(failure, Not(Succeeds()));
  EXPECT_THAT(failure, Not(Yields({})));
  EXPECT_THAT(Op("NoOp").Outputs(0).Run(), Succeeds());
}

TEST(Graph, CallsAFunctionWithItsAttributes) {
  Graph body;
  const auto text = body.Op("StringFormat", {"x"}, {{"template", Attribute::Placeholder("form")}});
  Graph g;
  g.Function("show", {"x"}, body, {text, "x"});
  g.Node("call", "PartitionedCall", {Ints({1, 2})},
         {{"f", Attribute::Function("show", {{"form", "<%s>"}})},
          {"Tout", {DType::kString, DType::kInt32}}});
  EXPECT_THAT(g.Run({}, {"call:0", "call:1"}), Yields({Scalar("<[1 2]>"), Ints({1, 2})}));
}

}  // namespace
}  // namespace runnel::testing

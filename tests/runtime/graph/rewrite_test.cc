#include "runtime/graph/rewrite.h"

#include "tests/runtime/graph/small_graph.h"

namespace runnel::internal {
namespace {

using ::testing::HasSubstr;

class Matching : public SmallGraph {
 protected:
  const Port a_ = Input({2, 3});
  const Port b_ = Input({2, 3});
  const Pattern x_;
  const Pattern y_;
  Match match_;
};

TEST_F(Matching, SwapsTheInputsOfCommutativeOpsOnly) {
  const Port sine = Add("Sin", {b_});
  ASSERT_TRUE(match_.Find(Is("Sin", {x_}) * y_, Add("Mul", {a_, sine})));
  EXPECT_EQ(match_[x_], b_);
  EXPECT_EQ(match_[y_], a_);
  EXPECT_FALSE(match_.Find(Is("Sin", {x_}) - y_, Add("Sub", {a_, sine})));
}

TEST_F(Matching, TakesARepeatedPatternForOneTensor) {
  EXPECT_TRUE(match_.Find(x_ * Is("Sigmoid", {x_}), Add("Mul", {a_, Add("Sigmoid", {a_})})));
  EXPECT_FALSE(match_.Find(x_ * Is("Sigmoid", {x_}), Add("Mul", {a_, Add("Sigmoid", {b_})})));
}

TEST_F(Matching, RevisitsAnEarlierChoiceThatALaterPartRulesOut) {
  ASSERT_TRUE(match_.Find((x_ + y_) / x_, Add("RealDiv", {Add("AddV2", {a_, b_}), b_})));
  EXPECT_EQ(match_[y_], a_);
}

TEST_F(Matching, ForgetsAnAlternativeThatFailed) {
  ASSERT_TRUE(match_.Find((x_ - 1.0F) | (y_ - 2.0F), Add("Sub", {a_, Number(2)})));
  EXPECT_FALSE(match_[x_]);
  EXPECT_EQ(match_[y_], a_);
}

TEST_F(Matching, CountsInputsUnlessToldOfTheRest) {
  const Port sum = Add("AddV2", {a_, b_});
  EXPECT_FALSE(match_.Find(Is("AddV2", {x_}), sum));
  EXPECT_TRUE(match_.Find(Is("Sub|AddV2", {x_, Pattern::Rest()}), sum));
}

TEST_F(Matching, TellsExactNumbersFromRoundedOnes) {
  EXPECT_FALSE(match_.Find(2.0F, Number(2.000001F)));
  EXPECT_TRUE(match_.Find(About(2), Number(2.000001F)));
  EXPECT_FALSE(match_.Find(About(2), Number(2.0001F)));
}

TEST_F(Matching, KnowsWhatIsShared) {
  const Port sine = Add("Sin", {a_});
  const Port negated = Add("Neg", {sine});
  const Pattern pattern = -Is("Sin", {x_}).Unshared();
  Finish({negated});
  EXPECT_TRUE(match_.Find(pattern, negated));
  Finish({negated, sine});
  EXPECT_FALSE(match_.Find(pattern, negated));
}

TEST_F(Matching, StopsAtAnotherGuard) {
  const Port sine = Add("Sin", {a_});
  const Port negated = Add("Neg", {sine});
  sine.node->guard = graph_.AddInput({DType::kBool, Shape()});
  EXPECT_FALSE(match_.Find(-Is("Sin", {x_}), negated));
  negated.node->guard = sine.node->guard;
  EXPECT_TRUE(match_.Find(-Is("Sin", {x_}), negated));
}

TEST_F(Matching, RewritesEachMatchWithDerivedTypes) {
  Finish({Add("Neg", {Add("Neg", {a_})})});
  const auto by_product = [&](Rewriter& m) { return m.Add("Mul", {m[x_], Number(-1)}); };
  ASSERT_TRUE(Rewrite(graph_, environment_, -x_, by_product).ok());
  EXPECT_TRUE(match_.Find(x_ * -1.0F * -1.0F, graph_.outputs[0]));
  EXPECT_EQ(match_[x_], a_);
  EXPECT_EQ(graph_.outputs[0].shape(), (Shape{2, 3}));
}

// The pass of docs/extending.md.
TEST_F(Matching, RewritesOnlyWhatThePatternAllows) {
  const Port shared = Add("AddV2", {Number(1), b_});
  Finish({Add("Log", {Add("AddV2", {a_, Number(1)})}), Add("Log", {shared}), shared});
  ASSERT_TRUE(Rewrite(graph_, environment_, Is("Log", {(1.0F + x_).Unshared()}), [&](Rewriter& m) {
                return m.Add("Log1p", {m[x_]});
              }).ok());
  EXPECT_TRUE(graph_.outputs[0].node->Is("Log1p"));
  EXPECT_TRUE(graph_.outputs[1].node->Is("Log"));
}

TEST_F(Matching, RefusesARewriteThatChangesTheType) {
  Finish({Add("Neg", {a_})});
  const auto flat = [&](Rewriter& m) { return m.Reshape(m[x_], {6}); };
  EXPECT_THAT(Rewrite(graph_, environment_, -x_, flat).message(),
              HasSubstr("makes float32[6] of float32[2,3]"));
}

TEST_F(Matching, RefusesARewriteThatCannotRun) {
  Finish({Add("Neg", {a_})});
  const auto product = [&](Rewriter& m) { return m.Add("Neg", {m.Add("MatMul", {m[x_], m[x_]})}); };
  EXPECT_THAT(Rewrite(graph_, environment_, -x_, product).message(),
              HasSubstr("inner sizes differ"));
}

}  // namespace

}  // namespace runnel::internal

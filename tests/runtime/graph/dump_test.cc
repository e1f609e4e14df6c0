#include <string>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Explain(const Graph& g, const std::string& y, PlanFormat format = PlanFormat::kText) {
  return g.Load().Prepare({{"x"}, {y}}).Explain({{Ones({2, 3})}}, format);
}

TEST(Explain, ShowsTheGraphAfterThePasses) {
  Graph g;
  const auto product = g.Node("dense", "MatMul", {g.Input("x"), Random({3, 4})});
  const auto relu = g.Op("Relu", {g.Op("BiasAdd", {product, Random({4})})});
  g.Node("y", "Mul", {g.Node("sine", "Sin", {relu}), Scalar(3.0F)});
  EXPECT_EQ(Explain(g, "y"), R"(%0: float32[2,3] = input  # "x"
%1: float32[2,4] = MatMul(%0, float32[3,4]) fusion={x+bias in [0,inf] then r3=Sin(r0); r2=Mul(r3,r1)}  # "dense" (MatMul+BiasAdd+Relu+Sin+Mul)
return %1
)");
}

TEST(Explain, ShowsTheBodiesOfALoopAfterTheirOwnPasses) {
  Graph g;
  Graph condition;
  Graph body;
  g.Node("loop", "While", {Scalar(0), g.Input("x")},
         {{"cond",
           g.Function("below", {"i", "x"}, condition, {condition.Op("Less", {"i", Scalar(5)})})},
          {"body", g.Function("step", {"i", "x"}, body,
                              {body.Op("AddV2", {"i", Scalar(1)}),
                               body.Op("Cos", {body.Op("Neg", {"x"})})})}});
  EXPECT_THAT(Explain(g, "loop:1"),
              AllOf(HasSubstr("\n{\n  %2: int32[] = input"), HasSubstr("r2=Neg(r0); r1=Cos(r2)"),
                    HasSubstr("}\nreturn %1:1\n")));
  EXPECT_THAT(Explain(g, "loop:1", PlanFormat::kGraphviz),
              AllOf(HasSubstr("subgraph cluster"), HasSubstr("n0 -> n1 [style=solid]"),
                    HasSubstr("-> n1 [style=dashed]")));
}

TEST(Explain, KeepsANameAsText) {
  Graph g;
  const auto y = g.Node("a\"]\n&lt;\\N", "Neg", {g.Input("x")});
  EXPECT_THAT(Explain(g, y), HasSubstr(R"x(# "a\"]\n&lt;\\N" (Neg))x"));
  EXPECT_THAT(Explain(g, y, PlanFormat::kGraphviz),
              AllOf(HasSubstr(R"x(\"a\\\"]\\n&amp;lt;\\\\N\" (Neg)"])x"), Not(HasSubstr("&lt;"))));
}

TEST(Explain, RunsNothing) {
  Graph g;
  const auto y =
      g.Op("CheckNumerics", {g.Op("Log", {g.Op("Neg", {g.Input("x")})})}, {{"message", "bad"}});
  EXPECT_THAT(Explain(g, y), HasSubstr("CheckNumerics(%1) message=\"bad\""));
}

}  // namespace

}  // namespace runnel::testing

// Each spelling becomes its one op and keeps its results, and near misses do not become it.

#include <functional>
#include <string>
#include <vector>

#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Canonicalize : public ::testing::Test {
 protected:
  using In = Graph::Source;

  static Tensor F(double value) { return Scalar(static_cast<float>(value)); }
  std::string Add(const In& a, const In& b) { return g.Op("Add", {a, b}); }
  std::string Sub(const In& a, const In& b) { return g.Op("Sub", {a, b}); }
  std::string Mul(const In& a, const In& b) { return g.Op("Mul", {a, b}); }
  std::string Div(const In& a, const In& b) { return g.Op("RealDiv", {a, b}); }
  std::string Of(const char* op, const In& a) { return g.Op(op, {a}); }
  std::string Reduce(const char* op, const In& a, int axis, bool keep = true) {
    return g.Op(op, {a, Scalar(axis)}, {{"keep_dims", keep}});
  }

  // Between -5 and 5.
  std::vector<std::string> StepsOf(const std::string& y) {
    return Steps(g, Op("Mul").Run(Random({6, 6}), F(5))[0], {y});
  }

  Graph g;
  std::string x = g.Input("x");
};

TEST_F(Canonicalize, Sigmoid) {
  EXPECT_THAT(StepsOf(Div(F(1), Add(F(1), Of("Exp", Of("Neg", x))))), ElementsAre("Sigmoid"));
  EXPECT_THAT(StepsOf(Div(F(1), Add(F(1), Of("Exp", x)))), Not(Contains("Sigmoid")));
}

TEST_F(Canonicalize, ASelectThatIsDecidedAlready) {
  EXPECT_THAT(StepsOf(g.Op("SelectV2", {Scalar(true), Of("Sin", x), F(0)})), ElementsAre("Sin"));
  EXPECT_THAT(StepsOf(g.Op("SelectV2", {Scalar(false), F(0), Of("Sin", x)})), ElementsAre("Sin"));
  EXPECT_THAT(StepsOf(g.Op("SelectV2", {Scalar(false), x, F(0)})), ElementsAre("SelectV2"));
}

TEST_F(Canonicalize, GeluByItsValues) {
  // erfc(-x / sqrt(2)), the long way round.
  const auto with_erfc = [&](double scale) {
    std::string tail = Of("Erfc", Mul(Of("Abs", x), F(scale)));
    for (int i = 0; i < 6; ++i) tail = Mul(Mul(tail, F(4)), F(0.25));
    const auto below = g.Op("Less", {x, F(0)});
    return Mul(Mul(F(0.5), x), g.Op("SelectV2", {below, tail, Sub(F(2), tail)}));
  };
  EXPECT_THAT(StepsOf(with_erfc(0.70710678)), ElementsAre("Gelu"));
  EXPECT_THAT(StepsOf(with_erfc(0.7071)), Not(Contains("Gelu")));
}

TEST_F(Canonicalize, GeluByErfOrErfc) {
  const std::string twice = Add(F(1), Of("Erf", Div(x, F(1.4142135))));
  for (const std::string& y :
       {Mul(Mul(F(0.5), x), twice), Mul(x, Mul(twice, F(0.5))), Div(Mul(x, twice), F(2)),
        Mul(Mul(x, F(0.5)), Add(Of("Erf", Mul(x, F(0.70710678))), F(1))),
        Mul(Mul(F(0.5), x), Of("Erfc", Mul(Of("Neg", x), F(0.70710678))))}) {
    EXPECT_THAT(StepsOf(y), ElementsAre("Gelu")) << y;
  }
  EXPECT_THAT(StepsOf(Mul(Mul(F(0.5), x), Add(F(1), Of("Erf", Div(x, F(1.41)))))),
              Not(Contains("Gelu")));
  EXPECT_THAT(StepsOf(Mul(Mul(F(0.5), Of("Abs", x)), twice)), Not(Contains(HasSubstr("Gelu"))));
}

TEST_F(Canonicalize, GeluByTanh) {
  for (const std::string& inner :
       {Mul(F(0.7978845608), Add(x, Mul(F(0.044715), g.Op("Pow", {x, F(3)})))),
        Mul(Add(x, Mul(Mul(Mul(x, x), x), F(0.044715))), F(0.797885)),
        Mul(Mul(x, F(0.7978845608)), Add(F(1), Mul(Mul(F(0.044715), x), x)))}) {
    EXPECT_THAT(StepsOf(Mul(Mul(F(0.5), x), Add(F(1), Of("Tanh", inner)))), ElementsAre("GeluTanh"))
        << inner;
  }
}

TEST_F(Canonicalize, PRelu) {
  const Tensor a = Random({6}, 2);
  const std::string relu = Of("Relu", x);
  const std::string depth = Of("Relu", Of("Neg", x));
  for (const std::string& y : {Add(relu, Mul(Of("Neg", a), depth)), Sub(relu, Mul(a, depth)),
                               Add(relu, Mul(Mul(a, Sub(x, Of("Abs", x))), F(0.5))),
                               Add(g.Op("Maximum", {F(0), x}), Mul(a, g.Op("Minimum", {F(0), x}))),
                               g.Op("Select", {g.Op("Greater", {x, F(0)}), x, Mul(x, a)}),
                               g.Op("SelectV2", {g.Op("Less", {x, F(0)}), Mul(a, x), x}),
                               g.Op("Maximum", {Mul(F(0.1), x), x})}) {
    EXPECT_THAT(StepsOf(y), ElementsAre("PRelu")) << y;
  }
  for (const std::string& y : {g.Op("Maximum", {Mul(F(2), x), x}), Sub(Mul(a, depth), relu),
                               g.Op("SelectV2", {g.Op("Less", {x, F(0)}), x, Mul(a, x)}),
                               Sub(relu, Mul(F(INFINITY), depth))}) {
    EXPECT_THAT(StepsOf(y), Not(Contains("PRelu"))) << y;
  }
}

TEST_F(Canonicalize, SoftmaxAlongRowsOnly) {
  const auto spelt = [&](int axis, bool keep) {
    const std::string powers = Of("Exp", Sub(x, Reduce("Max", x, axis, keep)));
    return Div(powers, Reduce("Sum", powers, axis, keep));
  };
  EXPECT_THAT(StepsOf(spelt(-1, true)), ElementsAre("Softmax"));
  EXPECT_THAT(StepsOf(spelt(1, true)), ElementsAre("Softmax"));
  EXPECT_THAT(StepsOf(spelt(0, true)), Not(Contains("Softmax")));
  EXPECT_THAT(StepsOf(spelt(1, false)), Not(Contains("Softmax")));
}

TEST_F(Canonicalize, SoftmaxWithoutASmallShift) {
  EXPECT_THAT(StepsOf(Of("Softmax", Add(x, F(1e-9)))), ElementsAre("Softmax"));
  EXPECT_THAT(StepsOf(Of("Softmax", Add(x, F(1e9)))), ::testing::SizeIs(2));
}

TEST_F(Canonicalize, MeanByItsCountOnly) {
  EXPECT_THAT(StepsOf(Div(Reduce("Sum", x, 0), F(6))), ElementsAre("Mean"));
  EXPECT_THAT(StepsOf(Mul(F(1.0 / 6), Reduce("Sum", x, 1, false))), ElementsAre("Mean"));
  EXPECT_THAT(StepsOf(Div(Reduce("Sum", x, 0), F(5))), Not(Contains("Mean")));
}

TEST_F(Canonicalize, LetsLayerNormSeeSumsAndPowers) {
  const std::string centred = Sub(x, Div(Reduce("Sum", x, -1), F(6)));
  const std::string variance = Div(Reduce("Sum", g.Op("Pow", {centred, F(2)}), -1), F(6));
  EXPECT_THAT(StepsOf(Mul(centred, g.Op("Pow", {Add(variance, F(0.01)), F(-0.5)}))),
              ElementsAre("LayerNorm"));
}

TEST_F(Canonicalize, PowersOfAConstant) {
  for (const double exponent : {1.0, 2.0, 3.0, 4.0, 0.5, -0.5, -1.0, -2.0, 2.000001}) {
    const std::string y = g.Op("Pow", {x, F(exponent)});
    StepsOf(y);
    const std::string plan = g.Load().Prepare({{x}, {y}}).Explain({{Ones({6})}});
    EXPECT_EQ(plan.find("=Pow(") != std::string::npos, exponent == 2.000001) << plan;
  }
}

}  // namespace

}  // namespace runnel::testing

// Every row of kernels/simd/functions.h, in its vector form against its plain one.

#include <cmath>
#include <string>
#include <vector>

#include "kernels/math/vectorized.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using Sources = std::vector<Graph::Source>;

// How a model spells the function, on the tensors "x" and "y".
std::string Spell(Graph& g, const internal::VectorFunction& function, DType dtype) {
  const std::string op(function.op);
  const auto number = [&](double value) { return As(dtype, Scalar(static_cast<float>(value))); };
  const auto mul = [&](const Graph::Source& a, const Graph::Source& b) {
    return g.Op("Mul", {a, b});
  };
  const auto half_x = [&](const std::string& factor) { return mul(mul("x", number(0.5)), factor); };
  if (op == "_Gelu") return half_x(g.Op("Erfc", {mul("x", number(-std::sqrt(0.5)))}));
  if (op == "_GeluTanh") {
    const auto cubic = g.Op("AddV2", {"x", mul(g.Op("Pow", {"x", number(3)}), number(0.044715))});
    return half_x(g.Op("AddV2", {g.Op("Tanh", {mul(cubic, number(0.79788456))}), number(1)}));
  }
  if (op == "_PRelu") return g.Op("LeakyRelu", {"x"});
  if (op == "Select") return g.Op("SelectV2", {g.Op("Less", {"x", "y"}), "y", "x"});
  const std::string z = g.Op(op, function.operands == 1 ? Sources{"x"} : Sources{"x", "y"});
  const bool compares =
      op.starts_with("Less") || op.starts_with("Greater") || op.ends_with("Equal");
  return compares ? g.Op("SelectV2", {z, number(1), number(2)}) : z;
}

// The vector form in float32, against the plain one in `reference`, on each x with each y.
void Compare(const Tensor& x, const Tensor& y, DType reference, Tolerance tolerance) {
  for (const internal::VectorFunction& function : internal::VectorFunctions()) {
    SCOPED_TRACE(function.op);
    const auto run = [&](DType dtype, bool optimize) {
      Graph g;
      const std::vector<std::string> names = {g.Input("x", dtype), g.Input("y", dtype)};
      const auto z = g.Op("Cast", {Spell(g, function, dtype)}, {{"DstT", DType::kFloat32}});
      const Callable call = g.Load({.threads = 1, .optimize = optimize}).Prepare({names, {z}});
      const std::vector<Tensor> inputs = {As(dtype, x), As(dtype, y)};
      if (optimize) {
        EXPECT_THAT(call.Explain(inputs), ::testing::HasSubstr("_Map"));
      }
      std::vector<Tensor> outputs;
      call.Run(inputs, outputs);
      return outputs[0];
    };
    EXPECT_THAT(run(DType::kFloat32, true), IsNear(run(reference, false), tolerance));
  }
}

TEST(VectorFunctions, AgreeWithFloat64OnRandomInput) {
  for (const float scale : {0.01F, 1.0F, 12.0F}) {
    const auto scaled = [&](const Tensor& t) { return Op("Mul").Run(t, Scalar(scale))[0]; };
    Compare(scaled(Random({1003}, 1)), scaled(Random({5, 1}, 2)), DType::kFloat64, {2e-6, 3e-7});
  }
}

// The plain float32 ops are the reference here, so that overflow and NaN agree too.
TEST(VectorFunctions, AgreeOnSpecialValues) {
  const auto values = {0.0F,   -0.0F,   1.0F,  -1.0F,  0.3F,     -2.5F,     7.0F,
                       100.0F, -100.0F, 1e30F, -1e30F, INFINITY, -INFINITY, NAN};
  Compare(Floats(values), Floats({14, 1}, values), DType::kFloat32, {1e-6, 1e-7});
}

}  // namespace

}  // namespace runnel::testing

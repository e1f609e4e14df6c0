// Products and convolutions under each Precision, from the option down to the leaves.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "runnel/profile.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

constexpr Precision kNarrow[] = {Precision::kBFloat16, Precision::kInt8};

// The norm of the difference over that of `expected`.
double ErrorOf(const Tensor& actual, const Tensor& expected) {
  EXPECT_TRUE(std::ranges::equal(actual.shape(), expected.shape()));
  double difference = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    difference += std::pow(actual.values<float>()[i] - expected.values<float>()[i], 2);
    norm += std::pow(expected.values<float>()[i], 2);
  }
  return std::sqrt(difference / norm);
}

// For uniform operands, rounding to int8 gives an error of 0.0056, and to bfloat16 of 0.0021.
double BoundFor(Precision precision) { return precision == Precision::kInt8 ? 0.012 : 0.005; }

Tensor RunIn(Precision precision, const Graph& g, const Tensor& x, const std::string& y,
             int threads = 1) {
  return g.Load({.threads = threads, .precision = precision}).Run({{"x", x}}, {y})[0];
}

// The narrowest type that a step computes in.
DType NarrowestIn(Precision precision, const Graph& g, const Tensor& x, const std::string& y) {
  Profile profile;
  g.Load({.threads = 1, .precision = precision}).Run({{"x", x}}, {y}, {}, {.profile = &profile});
  for (const DType dtype : {DType::kInt8, DType::kBFloat16}) {
    if (std::ranges::count(profile.Steps(), dtype, &StepProfile::precision) > 0) return dtype;
  }
  return DType::kFloat32;
}

struct Draw {
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }
  bool Chance() { return Between(0, 1) == 0; }

  std::string Epilogue(std::string y, int64_t channels) {
    if (Chance()) y = g.Op("BiasAdd", {y, Random({channels}, random())});
    if (Chance()) y = g.Op("Mul", {y, Random({channels}, random())});
    if (Chance())
      y = g.Op("AddV2", {y, g.Op("Sin", {g.Op("Cumsum", {g.Op("OnesLike", {y}), Scalar(-1)})})});
    return Chance() ? g.Op(Chance() ? "Relu" : "Softplus", {y}) : y;
  }

  std::mt19937 random;
  Graph g = {};
  Tensor x = {};
};

void Compare(int draws, const std::function<std::string(Draw&)>& build) {
  for (int seed = 0; seed < draws; ++seed) {
    Draw draw{std::mt19937(seed)};
    const std::string y = build(draw);
    const Tensor exact = RunIn(Precision::kExact, draw.g, draw.x, y);
    for (const Precision precision : kNarrow) {
      ASSERT_LT(ErrorOf(RunIn(precision, draw.g, draw.x, y, 1 + seed % 3), exact),
                BoundFor(precision))
          << "seed " << seed << ", precision " << static_cast<int>(precision);
    }
  }
}

TEST(Precision, Products) {
  Compare(24, [](Draw& d) {
    const int64_t k = d.Between(260, 700);
    const int64_t n = d.Between(260, 400);
    const int64_t m = d.Chance() ? d.Between(1, 7) : d.Between(8, 300);
    const bool flip = d.Chance();
    const Tensor w = Random(flip ? Sizes{n, k} : Sizes{k, n}, d.random());
    const bool batched = d.Chance();
    d.x = Random(batched ? Sizes{2, m, k} : Sizes{m, k}, d.random());
    return d.Epilogue(d.g.Op(batched ? "BatchMatMulV2" : "MatMul", {d.g.Input("x"), w},
                             {{batched ? "adj_y" : "transpose_b", flip}}),
                      n);
  });
}

TEST(Precision, Convolutions) {
  Compare(24, [](Draw& d) {
    const int64_t inputs = d.Between(3, 90);
    const int64_t groups = d.Between(0, 5) == 0 ? 2 : 1;
    const int64_t outputs = groups * d.Between(60, 140);
    const int64_t stride = d.Between(1, 2);
    const int64_t dilation = stride == 1 ? d.Between(1, 2) : 1;
    d.x =
        Random({d.Between(1, 2), d.Between(7, 18), d.Between(7, 18), groups * inputs}, d.random());
    const Tensor filter = Random({d.Between(1, 3), d.Between(1, 3), inputs, outputs}, d.random());
    return d.Epilogue(d.g.Op("Conv2D", {d.g.Input("x"), filter},
                             {{"strides", {1, stride, stride, 1}},
                              {"dilations", {1, dilation, dilation, 1}},
                              {"padding", d.Chance() ? "SAME" : "VALID"}}),
                      outputs);
  });
}

TEST(Precision, LayersThatRunAsAChain) {
  Graph g;
  std::string y = g.Input("x");
  for (int layer = 0; layer < 2; ++layer) y = g.Op("MatMul", {y, Random({256, 256}, 2 + layer)});
  const Tensor x = Random({3000, 256});
  const Tensor exact = RunIn(Precision::kExact, g, x, y);
  for (const Precision precision : kNarrow)
    EXPECT_LT(ErrorOf(RunIn(precision, g, x, y, 2), exact), BoundFor(precision));
}

class LargeLayer : public ::testing::Test {
 protected:
  std::string Layer() { return g_.Op("MatMul", {g_.Input("x"), w_ = g_.Const(weights_)}); }

  Graph g_;
  Tensor weights_ = Random({512, 256}, 2);
  Tensor x_ = Random({1, 512});
  std::string w_;
};

TEST_F(LargeLayer, ComputesInWhatWasAskedFor) {
  const std::string y = Layer();
  EXPECT_EQ(NarrowestIn(Precision::kFloat32, g_, x_, y), DType::kFloat32);
  EXPECT_EQ(NarrowestIn(Precision::kBFloat16, g_, x_, y), DType::kBFloat16);
  EXPECT_EQ(NarrowestIn(Precision::kInt8, g_, x_, y), DType::kInt8);
}

TEST_F(LargeLayer, HoldsOnlyItsNarrowWeights) {
  const std::string y = Layer();
  for (const Precision precision : kNarrow) {
    const Session session = g_.Load({.threads = 1, .precision = precision});
    const Tensor first = session.Run({{"x", x_}}, {y})[0];
    const double share = precision == Precision::kInt8 ? 0.25 : 0.5;
    EXPECT_LT(session.runtime().memory().in_use, 1.5 * share * weights_.bytes());
    // Whatever else reads them now finds them rounded, and rounding again changes little.
    const std::vector<Tensor> both = session.Run({{"x", x_}}, {w_, y});
    EXPECT_LT(ErrorOf(both[0], weights_), BoundFor(precision));
    EXPECT_LT(ErrorOf(both[1], first), 1e-6);
  }
}

TEST_F(LargeLayer, GivesARowTheSameResultInAnyBatch) {
  const std::string y = g_.Op("Slice", {Layer(), Ints({0, 0}), Ints({1, -1})});
  Tensor batch = Random({50, 512}, 3);
  for (float& element : batch.mutable_values<float>()) element *= 1000;
  std::ranges::copy(x_.values<float>(), batch.mutable_values<float>().begin());
  for (const Precision precision : kNarrow)
    EXPECT_LT(ErrorOf(RunIn(precision, g_, batch, y), RunIn(precision, g_, x_, y)), 1e-6);
}

TEST_F(LargeLayer, AvoidsInt8ForWeightsThatAreNotFinite) {
  for (const float bad : {INFINITY, -INFINITY, NAN}) {
    g_ = Graph();
    weights_ = Ones({512, 256});
    weights_.mutable_values<float>()[300 * 256 + 1] = bad;
    const std::string y = Layer();
    const Tensor ones = Ones({1, 512});
    EXPECT_THAT(RunIn(Precision::kInt8, g_, ones, y), Is(RunIn(Precision::kExact, g_, ones, y)));
  }
}

TEST_F(LargeLayer, AvoidsInt8ForFeaturesInUnlikeUnits) {
  x_.mutable_values<float>()[0] = 1e5;
  for (float& weight : weights_.mutable_values<float>().first(256)) weight *= 1e-5;
  const std::string y = Layer();
  EXPECT_LT(ErrorOf(RunIn(Precision::kInt8, g_, x_, y), RunIn(Precision::kExact, g_, x_, y)),
            BoundFor(Precision::kBFloat16));
}

TEST_F(LargeLayer, LosesNothingInInt8IfItsModelQuantizesBothOperands) {
  const auto quantize = [&](const Graph::Source& x, double min, double max, bool narrow) {
    return g_.Op("FakeQuantWithMinMaxArgs", {x},
                 {{"min", min}, {"max", max}, {"narrow_range", narrow}});
  };
  // Cubing leaves every column a weight of a single step.
  const auto weights = quantize(g_.Op("Pow", {weights_, Scalar(3.0F)}), -1.3, 1.3, true);
  const auto y = g_.Op("MatMul", {quantize(g_.Input("x"), -0.7, 0.9, false), weights});
  EXPECT_EQ(NarrowestIn(Precision::kInt8, g_, x_, y), DType::kInt8);
  EXPECT_LT(ErrorOf(RunIn(Precision::kInt8, g_, x_, y), RunIn(Precision::kExact, g_, x_, y)), 1e-5);
}

TEST_F(LargeLayer, DoesNotKeepAStepThatIsTooFineForInt8) {
  const auto fine = g_.Op("FakeQuantWithMinMaxArgs", {g_.Input("x")},
                          {{"num_bits", 12}, {"min", -1.0}, {"max", 1.0}});
  const auto y = g_.Op("MatMul", {fine, weights_});
  EXPECT_LT(ErrorOf(RunIn(Precision::kInt8, g_, x_, y), RunIn(Precision::kExact, g_, x_, y)),
            BoundFor(Precision::kInt8));
}

TEST(Precision, ANarrowOneIsRefusedWithoutOptimizing) {
  Graph g;
  g.Input("x");
  EXPECT_THAT(Try([&] { g.Load({.optimize = false, .precision = Precision::kInt8}); }),
              FailsWith(::testing::HasSubstr("turn optimize on")));
}

TEST(Precision, ASmallLayerStaysFloat32) {
  Graph g;
  const std::string y = g.Op("MatMul", {g.Input("x"), Random({30, 10})});
  EXPECT_EQ(NarrowestIn(Precision::kInt8, g, Random({4, 30}), y), DType::kFloat32);
}

// Winograd would spread the pixel's rounding error over its tile.
TEST(Precision, ExactKeepsANoDataPixelToItsWindow) {
  Graph g;
  const auto all = g.Op("Conv2D", {g.Input("x"), Random({3, 3, 64, 64}, 2)},
                        {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  const auto beyond = g.Op("Slice", {all, Ints({0, 2, 2, 0}), Ints({-1, -1, -1, -1})});
  Tensor x = Random({1, 34, 34, 64});
  const Tensor clean = RunIn(Precision::kExact, g, x, beyond);
  x.mutable_values<float>()[(34 + 1) * 64] = -1e9;
  EXPECT_THAT(RunIn(Precision::kExact, g, x, beyond), Is(clean));
  EXPECT_GT(ErrorOf(RunIn(Precision::kFloat32, g, x, beyond), clean), 1e-3);
}

}  // namespace
}  // namespace runnel::testing

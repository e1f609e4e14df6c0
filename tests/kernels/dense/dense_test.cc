// Each tuned float32 kernel against the plain float64 one, on seeded random shapes and input.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <utility>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

// A graph whose tensors are all of one type, with random weights.
struct Builder {
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }
  bool Chance() { return Between(0, 1) == 0; }

  std::string Fed(const Sizes& shape) {
    feeds.emplace_back(g.Input("x" + std::to_string(feeds.size()), dtype),
                       As(dtype, Random(shape, random())));
    return feeds.back().first;
  }
  std::string Constant(const Sizes& shape) { return g.Const(As(dtype, Random(shape, random()))); }
  std::string Weights(const Sizes& shape) {
    return Between(0, 3) == 0 ? Fed(shape) : Constant(shape);
  }

  // Any of the ops that fold into the one before.
  std::string Epilogue(std::string y, int64_t channels) {
    if (Chance()) y = g.Op("BiasAdd", {y, Constant({channels})});
    if (Chance()) y = g.Op("Mul", {y, Constant({channels})});
    if (Chance())
      y = g.Op("AddV2", {y, g.Op("Sin", {g.Op("Cumsum", {g.Op("OnesLike", {y}), Scalar(-1)})})});
    if (Chance()) y = g.Op(Chance() ? "Relu" : "Relu6", {y});
    return Chance() ? Activation(y, channels) : y;
  }

  // A program with temporaries, a scalar and a constant for each channel. Its slope is at most 1.
  std::string Activation(const std::string& y, int64_t channels) {
    const std::string bent = g.Op("Tanh", {g.Op("Sub", {y, Constant({channels})})});
    return g.Op("Maximum", {bent, g.Op("Mul", {y, As(dtype, Scalar(0.25F))})});
  }

  DType dtype;
  std::mt19937 random;
  Graph g = {};
  Session::Feeds feeds = {};
};

using Build = std::function<std::string(Builder&)>;

void CompareOne(int seed, double atol, const Build& build) {
  Builder plain{DType::kFloat64, std::mt19937(seed)};
  const std::string rounded = plain.g.Op("Cast", {build(plain)}, {{"DstT", DType::kFloat32}});
  const Tensor expected = plain.g.Run(plain.feeds, {rounded})[0];
  Builder tuned{DType::kFloat32, std::mt19937(seed)};
  const std::string y = build(tuned);
  for (const bool one_dnn : {false, true}) {
    const Session session = tuned.g.Load({.threads = 1 + seed % 3, .one_dnn = one_dnn});
    ASSERT_THAT(TryRun(session, tuned.feeds, {y}), IsNear(expected, {1e-5, atol}))
        << "seed " << seed << ", oneDNN " << one_dnn;
  }
}

void Compare(int draws, double atol, const Build& build) {
  for (int seed = 0; seed < draws && !::testing::Test::HasFailure(); ++seed)
    CompareOne(seed, atol, build);
}

TEST(Tuned, WeightsThatAreHeldInPanels) {
  Compare(8, 2e-3, [](Builder& b) {
    if (b.Chance())
      return b.Epilogue(b.g.Op("MatMul", {b.Fed({b.Between(1, 9), 700}), b.Constant({700, 96})}),
                        96);
    const std::string y =
        b.g.Op("Conv2D", {b.Fed({1, 6, 6, 64 * b.Between(1, 2)}), b.Constant({3, 3, 64, 128})},
               {{"strides", {1, b.Between(1, 2), 1, 1}}, {"padding", "SAME"}});
    return b.Epilogue(y, 128);
  });
}

TEST(HeldWeights, AreInMemoryOnceAndComeBackExactly) {
  Graph g;
  const Tensor weights = Random({512, 128});
  const std::string w = g.Const(weights);
  const std::string y = g.Op("MatMul", {g.Input("x"), w});
  const Session session = g.Load({.threads = 1, .one_dnn = false});
  const Tensor first = session.Run({{"x", Ones({1, 512})}}, {y})[0];
  EXPECT_LT(session.runtime().memory().in_use, 1.5 * weights.bytes());
  EXPECT_THAT(TryRun(session, {{"x", Ones({1, 512})}}, {w, y}), Yields({weights, first}));
}

TEST(Tuned, MatMul) {
  Compare(120, 1e-4, [](Builder& b) {
    const int64_t m = b.Chance() ? b.Between(1, 7) : b.Between(0, 300);
    const int64_t k = b.Between(0, 7) == 0 ? b.Between(500, 1100) : b.Between(0, 40);
    const int64_t n = b.Between(1, k > 100 ? 70 : 280);
    const bool flip_a = b.Between(0, 3) == 0;
    const bool flip_b = b.Chance();
    const std::string y = b.g.Op(
        "MatMul",
        {b.Fed(flip_a ? Sizes{k, m} : Sizes{m, k}), b.Weights(flip_b ? Sizes{n, k} : Sizes{k, n})},
        {{"transpose_a", flip_a}, {"transpose_b", flip_b}});
    return b.Epilogue(y, n);
  });
}

TEST(Tuned, OneRowWithZeros) {
  Compare(60, 1e-4, [](Builder& b) {
    const int64_t k = b.Between(1, b.Chance() ? 140 : 1100);
    const int64_t n = b.Between(1, 300);
    return b.Epilogue(b.g.Op("MatMul", {b.g.Op("Relu", {b.Fed({1, k})}), b.Weights({k, n})}), n);
  });
}

TEST(Tuned, AZeroTimesAnInfiniteWeightIsNaN) {
  for (const int64_t k : {2, 1024}) {  // The larger weights are held in panels.
    Tensor weights = Ones({k, 64});
    weights.mutable_values<float>()[1] = INFINITY;
    Graph g;
    const auto y = g.Op("IsNan", {g.Op("MatMul", {g.Input("x"), weights})});
    const auto first = g.Op("Slice", {y, Ints({0, 0}), Ints({1, 3})});
    EXPECT_THAT(g.Run({{"x", Iota({1, k})}}, {first}), Is(Bools({1, 3}, {false, true, false})));
  }
}

TEST(Tuned, BatchMatMulThroughTransposes) {
  Compare(80, 2e-5, [](Builder& b) {
    const int64_t heads = b.Between(1, 4);
    const int64_t m = b.Between(1, 40);
    const int64_t k = b.Between(1, 40);
    const int64_t n = b.Between(1, 40);
    const std::string left =
        b.Chance() ? b.Fed({2, b.Chance() ? 1 : heads, m, k})
                   : b.g.Op("Transpose", {b.Fed({2, m, heads, k}), Ints({0, 2, 1, 3})});
    const std::string right =
        b.Chance() ? b.Weights({b.Chance() ? 1 : heads, k, n})
                   : b.g.Op("Transpose", {b.Fed({2, n, heads, k}), Ints({0, 2, 3, 1})});
    const std::string y = b.g.Op("BatchMatMulV2", {left, right});
    return b.Epilogue(b.Chance() ? y : b.g.Op("Transpose", {y, Ints({2, 0, 1, 3})}), n);
  });
}

Attributes RandomWindow(Builder& b) {
  const bool dilated = b.Between(0, 3) == 0;
  const int64_t stride = dilated ? 1 : b.Between(1, 3);
  Attributes attributes = {{"strides", {1, stride, stride, 1}},
                           {"padding", b.Chance() ? "SAME" : "VALID"}};
  if (dilated) attributes.insert({"dilations", {1, b.Between(1, 2), 2, 1}});
  if (b.Between(0, 3) == 0) {
    attributes.insert_or_assign("padding", "EXPLICIT");
    attributes.insert(
        {"explicit_paddings",
         {0, 0, b.Between(0, 4), b.Between(0, 2), b.Between(0, 4), b.Between(0, 2), 0, 0}});
  }
  return attributes;
}

TEST(Tuned, Convolution) {
  Compare(120, 1e-4, [](Builder& b) {
    const int64_t groups = b.Between(0, 3) == 0 ? b.Between(2, 3) : 1;
    const int64_t inputs = b.Between(1, b.Chance() ? 4 : 50);
    const int64_t outputs = groups * b.Between(1, 36);
    const std::string x =
        b.Fed({b.Between(1, 2), b.Between(7, 14), b.Between(7, 14), groups * inputs});
    const std::string filter = b.Weights({b.Between(1, 4), b.Between(1, 4), inputs, outputs});
    return b.Epilogue(b.g.Op("Conv2D", {x, filter}, RandomWindow(b)), outputs);
  });
}

TEST(Tuned, Convolution3D) {
  Compare(15, 2e-5, [](Builder& b) {
    const std::string x = b.Fed({2, b.Between(3, 6), b.Between(3, 6), b.Between(3, 6), 3});
    const std::string filter =
        b.Weights({b.Between(1, 3), b.Between(1, 3), b.Between(1, 3), 3, 10});
    return b.Epilogue(
        b.g.Op("Conv3D", {x, filter},
               {{"strides", {1, b.Between(1, 2), 1, b.Between(1, 2), 1}}, {"padding", "SAME"}}),
        10);
  });
}

// A convolution that Winograd may take, and its number of channels.
std::pair<std::string, int64_t> ThreeByThree(Builder& b) {
  const int64_t inputs = b.Between(33, 70);
  const int64_t outputs = b.Between(33, 70);
  const int64_t side = b.Chance() ? 8 : 26;
  const std::string x = b.Fed({b.Between(1, 2), b.Between(6, side), b.Between(6, side), inputs});
  const int64_t margin = b.Chance() ? 1 : 7;
  const Attributes window = {
      {"strides", {1, 1, 1, 1}},
      {"padding", "EXPLICIT"},
      {"explicit_paddings",
       {0, 0, b.Between(0, margin), b.Between(0, 1), b.Between(0, 1), b.Between(0, margin), 0, 0}}};
  return {b.g.Op("Conv2D", {x, b.Constant({3, 3, inputs, outputs})}, window), outputs};
}

// The size of the tiles that the convolution for `seed` runs with, or 0, by what becomes of one
// infinity. A direct sum gives infinities in 3x3 pixels. A transform subtracts them from each
// other, which gives NaN: within those pixels for tiles of 4, and beyond them for tiles of 6.
int WinogradTile(int seed, bool optimize = true) {
  Builder b{DType::kFloat32, std::mt19937(seed)};
  const auto [y, channels] = ThreeByThree(b);
  Tensor& x = b.feeds[0].second;
  x.mutable_values<float>()[(2 * x.shape()[2] + 2) * x.shape()[3]] =
      INFINITY;  // At row 2, column 2.
  const Session session =
      b.g.Load({.threads = 1 + seed % 3, .optimize = optimize, .one_dnn = false});
  const Tensor result = session.Run(b.feeds, {y})[0];
  const auto values = result.values<float>();
  if (std::ranges::none_of(values, [](float v) { return std::isnan(v); })) return 0;
  const auto spoilt = std::ranges::count_if(values, [](float v) { return !std::isfinite(v); });
  return spoilt <= 9 * channels ? 4 : 6;
}

// The cost model picks by the instruction set, so this draws until it has enough of each size.
TEST(Tuned, Winograd) {
  constexpr int kDrawsOfEach = 12;
  constexpr int kMaxSeeds = 400;
  for (const int tile : {4, 6}) {
    int draws = 0;
    for (int seed = 0; seed < kMaxSeeds && draws < kDrawsOfEach && !HasFailure(); ++seed) {
      if (WinogradTile(seed) != tile) continue;
      if (draws++ == 0) {
        ASSERT_EQ(WinogradTile(seed, /*optimize=*/false), 0);
      }
      // Sums of some 500 terms that reach 30, so this is about 1e-5 of the largest.
      CompareOne(seed, 3e-4, [](Builder& b) {
        const auto [y, channels] = ThreeByThree(b);
        return b.Epilogue(y, channels);
      });
    }
    EXPECT_EQ(draws, kDrawsOfEach) << "tiles of " << tile << " under " << InstructionSet();
  }
}

TEST(Tuned, Depthwise) {
  Compare(80, 1e-5, [](Builder& b) {
    const int64_t channels = b.Between(1, 90);
    const int64_t multiplier = b.Between(0, 4) == 0 ? 2 : 1;
    const std::string x = b.Fed({b.Between(1, 2), b.Between(9, 12), b.Between(9, 20), channels});
    const std::string filter = b.Weights({b.Between(1, 5), b.Between(1, 5), channels, multiplier});
    return b.Epilogue(b.g.Op("DepthwiseConv2dNative", {x, filter}, RandomWindow(b)),
                      channels * multiplier);
  });
}

TEST(Tuned, Pools) {
  Compare(60, 1e-6, [](Builder& b) {
    const std::string x =
        b.Fed({b.Between(1, 2), b.Between(4, 12), b.Between(4, 20), b.Between(1, 90)});
    return b.g.Op(b.Chance() ? "MaxPool" : "AvgPool", {x},
                  {{"ksize", {1, b.Between(1, 4), b.Between(1, 4), 1}},
                   {"strides", {1, b.Between(1, 3), b.Between(1, 3), 1}},
                   {"padding", b.Chance() ? "SAME" : "VALID"}});
  });
}

TEST(Tuned, Softmax) {
  Compare(40, 1e-6, [](Builder& b) {
    const std::string x = b.Fed({b.Between(1, 40), b.Between(1, b.Chance() ? 40 : 5000)});
    return b.g.Op(b.Chance() ? "Softmax" : "LogSoftmax",
                  {b.g.Op("Mul", {x, As(b.dtype, Scalar(8.0F))})});
  });
}

TEST(Tuned, Reductions) {
  Compare(80, 1e-4, [](Builder& b) {
    constexpr const char* kOps[] = {"Sum", "Mean", "Max", "Min"};
    const Tensor axes[] = {Ints({0}),    Ints({1}),    Ints({-1}),
                           Ints({1, 2}), Ints({0, 1}), Ints({0, 2})};
    const std::string x =
        b.Fed({b.Between(1, 3), b.Between(1, b.Chance() ? 5 : 600), b.Between(1, 150)});
    return b.g.Op(kOps[b.Between(0, 3)], {x, axes[b.Between(0, 5)]}, {{"keep_dims", b.Chance()}});
  });
}

}  // namespace
}  // namespace runnel::testing

// _Attention against the separate ops in float64.

#include "kernels/dense/attention.h"

#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "kernels/dense/map.h"
#include "kernels/math/vectorized.h"
#include "tests/kernels/dense/internal_op.h"

namespace runnel::internal {
namespace {

using testing::As;
using ::testing::HasSubstr;
using testing::IsNear;
using testing::Random;
using testing::Sizes;

Tensor Indices(const Dims& values) {
  Tensor tensor(DType::kInt64, {std::ssize(values)});
  std::ranges::copy(values, tensor.mutable_values<int64_t>().begin());
  return tensor;
}

struct Case {
  // With one operand the program is scores + a, and with two it is tanh(scores) * a + b.
  absl::StatusOr<Value> Fused(int threads = 1) const {
    const uint8_t add = VectorFunctionOf("AddV2");
    Attrs attrs = {{"scale", scale},
                   {"layout", Attr::Native(std::make_shared<AttentionLayout>(layout))}};
    const MapProgram one = {{{add, 2, 0, 1}}};
    const MapProgram two = {
        {{VectorFunctionOf("Tanh"), 4, 0}, {VectorFunctionOf("Mul"), 4, 4, 1}, {add, 3, 4, 2}}, 1};
    if (inputs.size() > 3)
      attrs.Set("program",
                Attr::Native(std::make_shared<MapProgram>(inputs.size() == 4 ? one : two)));
    std::vector<Value> values(inputs.size());
    std::ranges::transform(inputs, values.begin(), ToValue);
    if (gate) {
      values.push_back(ToValue(*gate));
      attrs.Set("gated", true);
    }
    return RunInternalOp("_Attention", values, attrs, threads);
  }

  Tensor Separate() const {
    testing::Graph g;
    const auto input = [&](size_t i) { return g.Const(As(DType::kFloat64, inputs[i])); };
    const auto transpose = [&](const std::string& x, const Dims& permutation) {
      return permutation.empty() ? x : g.Op("Transpose", {x, Indices(permutation)});
    };
    const auto view = [&](int i, const AttentionLayout::View& of) {
      Dims begin(inputs[i].shape().size(), 0);
      Dims size(begin.size(), -1);
      if (of.axis >= 0) {
        begin[of.axis] = of.first;
        size[of.axis] = of.count;
      }
      return transpose(g.Op("Slice", {input(i), Indices(begin), Indices(size)}), of.permutation);
    };
    std::string y =
        g.Op("BatchMatMulV2", {view(0, layout.q), view(1, layout.k)}, {{"adj_y", true}});
    y = g.Op("Mul", {y, As(DType::kFloat64, testing::Scalar(scale))});
    if (inputs.size() == 5) y = g.Op("Mul", {g.Op("Tanh", {y}), input(3)});
    if (inputs.size() > 3) y = g.Op("AddV2", {y, input(inputs.size() - 1)});
    y = g.Op("Softmax", {y});
    if (gate) y = g.Op("Mul", {y, As(DType::kFloat64, *gate)});
    y = transpose(g.Op("BatchMatMulV2", {y, view(2, layout.v)}), layout.result);
    y = g.Op("Cast", {y}, {{"DstT", DType::kFloat32}});
    return g.Load({.threads = 1, .optimize = false}).Run({}, {y})[0];
  }

  void Check(int threads = 1) const {
    const absl::StatusOr<Value> result = Fused(threads);
    ASSERT_TRUE(result.ok()) << result.status();
    EXPECT_THAT(ToTensor(*result), IsNear(Separate(), {1e-5, 1e-5}));
  }

  std::vector<Tensor> inputs;
  AttentionLayout layout = {};
  float scale = 0.5F;
  std::optional<Tensor> gate = std::nullopt;
};

class RandomCase {
 public:
  explicit RandomCase(int seed) : random_(seed) {}

  Case Draw() {
    Sizes batch(Between(0, 2));
    for (int64_t& size : batch) size = Between(1, 3);
    const int64_t m = Chance() ? Between(1, 5) : Between(1, 150);
    const int64_t n = Between(1, Chance() ? 40 : 200);
    const int64_t d = Between(1, 70);
    Case c;
    c.inputs = {Stored(Join(Thinned(batch), m, d), true, c.layout.q),
                Stored(Join(batch, n, d), false, c.layout.k),
                Stored(Join(Thinned(batch), n, Between(1, 70)), true, c.layout.v)};
    c.layout.result = Permutation(std::ssize(batch) + 2, true);
    for (int64_t i = Between(0, 2); i > 0; --i) {
      const Sizes shape = Thinned(Join(batch, m, n));
      c.inputs.push_back(
          Random(Sizes(shape.begin() + (Chance() ? 0 : Between(0, std::ssize(shape))), shape.end()),
                 random_()));
    }
    if (Chance()) c.gate = Random(Join(Thinned(batch), Chance() ? m : 1, n), random_());
    return c;
  }

 private:
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool Chance() { return Between(0, 1) == 0; }

  static Sizes Join(Sizes batch, int64_t rows, int64_t columns) {
    batch.insert(batch.end(), {rows, columns});
    return batch;
  }

  Sizes Thinned(Sizes shape) {
    for (int64_t& size : shape) size = Between(0, 2) == 0 ? 1 : size;
    return shape;
  }

  Dims Permutation(int64_t rank, bool keeps_last) {
    Dims axes(Chance() ? rank : 0);
    std::iota(axes.begin(), axes.end(), 0);
    for (int64_t i = std::ssize(axes) - (keeps_last ? 2 : 1); i > 0; --i)
      std::swap(axes[i], axes[Between(0, i)]);
    return axes;
  }

  // A tensor, and a view of it that has this shape.
  Tensor Stored(const Sizes& shape, bool keeps_last, AttentionLayout::View& view) {
    view.permutation = Permutation(std::ssize(shape), keeps_last);
    Sizes stored = shape;
    for (size_t i = 0; i < view.permutation.size(); ++i) stored[view.permutation[i]] = shape[i];
    if (Chance()) {
      view.axis = static_cast<int>(Between(0, std::ssize(shape) - 1));
      view.first = Between(0, 2);
      view.count = stored[view.axis];
      stored[view.axis] += view.first + Between(0, 2);
    }
    return Random(stored, random_());
  }

  std::mt19937 random_;
};

TEST(Attention, AgreesOnRandomShapesAndLayouts) {
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomCase(seed).Draw().Check(1 + seed % 3);
  }
}

TEST(Attention, AgreesOnInterleavedHeadsThatManyQueriesRead) {
  const AttentionLayout::View heads{.permutation = {1, 0, 2}};
  const Case c{{Random({530, 3, 9}, 1), Random({101, 3, 9}, 2), Random({101, 3, 5}, 3)},
               {.q = heads, .k = heads, .v = heads}};
  for (const int threads : {1, 2}) c.Check(threads);
}

TEST(Attention, AgreesOnScoresThatAreNotFinite) {
  constexpr int64_t kKeys = 150;
  for (const int64_t m : {1, 20}) {
    for (const float special : {-INFINITY, INFINITY, NAN, std::numeric_limits<float>::lowest()}) {
      for (const auto& [begin, end] : {std::pair{0, 150}, {0, 140}, {10, 150}, {70, 71}}) {
        SCOPED_TRACE(absl::StrCat(m, " queries, ", special, " from ", begin, " to ", end));
        Tensor mask = Random({m, kKeys}, 4);
        std::ranges::fill(mask.mutable_values<float>().subspan(begin, end - begin), special);
        Case{{Random({m, 8}, 1), Random({kKeys, 8}, 2), Random({kKeys, 5}, 3), mask}}.Check();
      }
    }
  }
}

TEST(Attention, AddsAPaddingMaskToEachSequence) {
  for (const int64_t m : {7, 50}) {
    for (const float masked : {-10000.0F, -INFINITY}) {
      Tensor mask = Random({2, 1, 203}, 4);
      std::ranges::fill(mask.mutable_values<float>().last(110), masked);
      Case{{Random({2, m, 8}, 1), Random({2, 203, 8}, 2), Random({2, 203, 5}, 3), mask}}.Check();
    }
  }
}

TEST(Attention, TakesEmptyDimensions) {
  for (const int64_t queries : {1, 20}) {
    for (int empty = 0; empty < 5; ++empty) {
      int64_t sizes[] = {2, queries, 3, 4, 5};
      sizes[empty] = 0;
      const auto [b, m, n, d, dv] = sizes;
      Case{{Random({b, m, d}), Random({b, n, d}), Random({b, n, dv}), Random({n})}}.Check();
    }
  }
}

TEST(Attention, RefusesShapesThatDoNotFit) {
  const Tensor x = Random({2, 3, 4});
  const auto error = [](const Case& c) { return std::string(c.Fused().status().message()); };
  EXPECT_THAT(error({{x, Random({2, 3, 5}), x}}), HasSubstr("inner sizes differ"));
  EXPECT_THAT(error({{x, x, Random({2, 5, 4})}}), HasSubstr("inner sizes differ"));
  EXPECT_THAT(error({{x, x, Random({3, 4})}}), HasSubstr("[3,4]"));
  EXPECT_THAT(error({{x, x, x, Random({2, 1, 1, 3})}}), HasSubstr("enlarges the scores"));
  EXPECT_THAT(error({.inputs = {x, x, x}, .gate = Random({3, 1})}), HasSubstr("no gate"));
  EXPECT_THAT(error({{x, x, x}, {.k = {0, 1, 2}}}), HasSubstr("has no view"));
  EXPECT_THAT(error({{x, x, x}, {.q = {.permutation = {0, 2, 1}}}}), HasSubstr("has no view"));
  EXPECT_THAT(error({{x, x, x}, {.result = {0, 0, 2}}}), HasSubstr("cannot permute"));
}

}  // namespace

}  // namespace runnel::internal

// Optimised against plain, on seeded random graphs that each meet a sequence of shapes. Add
// --gtest_shuffle --gtest_repeat=N for fresh draws.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "runnel/testing.h"
#include "tests/fixtures/block.h"

namespace runnel::testing {
namespace {

constexpr int kGraphs = 400;
constexpr int kShapesEach = 8;
constexpr int kHeads = 2;
constexpr int kDepth = 4;
constexpr int kWidth = kHeads * kDepth;

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int Below(int count) { return static_cast<int>(random_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }
  Tensor Numbers(const Sizes& shape) { return Random(shape, random_()); }

  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Below(static_cast<int>(options.size()))];
  }

 private:
  std::mt19937 random_;
};

// Each layer takes a [batch, length, kWidth] tensor and gives another, mostly of the same length.
// They work out sizes as exports do, and also read the graph's other inputs, which need not fit.
class Layers {
 public:
  Layers(Dice& dice, Block& block, int depth = 0) : d_(dice), b_(block), depth_(depth) {}

  std::string Stack(std::string x, int count) {
    using Layer = std::string (Layers::*)(const std::string&);
    const std::vector<Layer> pure = {&Layers::Dense,     &Layers::Dense,       &Layers::Norm,
                                     &Layers::KerasNorm, &Layers::Attention,   &Layers::Attention,
                                     &Layers::Positions, &Layers::Convolution, &Layers::Cut,
                                     &Layers::Pooled,    &Layers::WithoutRule};
    const std::vector<Layer> others = {&Layers::Residual, &Layers::Prefixed, &Layers::Picked,
                                       &Layers::Growing, &Layers::Chosen};
    for (int i = 0; i < count; ++i) {
      const std::vector<Layer>& choice = depth_ == 0 && d_.OneIn(4) ? others : pure;
      x = (this->*choice[d_.Below(static_cast<int>(choice.size()))])(x);
    }
    return x;
  }

 private:
  using Source = Graph::Source;

  std::string Size(const std::string& x, int axis) {
    const auto shape = b_.Op("Shape", {x});
    if (d_.OneIn(2)) return b_.Op("GatherV2", {shape, Scalar(axis), Scalar(0)});
    return b_.Op("StridedSlice", {shape, Ints({axis}), Ints({axis + 1}), Ints({1})},
                 {{"shrink_axis_mask", 1}});
  }

  // To the batch and length of `like`, and then these sizes.
  std::string Unflatten(const std::string& x, const std::string& like,
                        std::initializer_list<int> inner) {
    std::vector<Source> sizes = {Size(like, 0), Size(like, 1)};
    if (d_.OneIn(4)) sizes[d_.Below(2)] = Scalar(-1);
    for (const int size : inner) sizes.emplace_back(Scalar(size));
    return b_.Op("Reshape", {x, b_.Op("Pack", sizes)});
  }

  std::string Project(const std::string& x, int columns) {
    const Tensor weights = d_.Numbers({kWidth, columns});
    const auto y =
        d_.OneIn(3)
            ? b_.Op("Einsum", {x, weights}, {{"equation", "abc,cd->abd"}})
            : Unflatten(b_.Op("MatMul", {b_.Op("Reshape", {x, Ints({-1, kWidth})}), weights}), x,
                        {columns});
    return b_.Op("BiasAdd", {y, d_.Numbers({columns})});
  }

  std::string Dense(const std::string& x) {
    const auto y = Project(x, kWidth);
    return b_.Op("Tanh", {d_.OneIn(2) ? b_.Op("AddV2", {y, x}) : b_.Op("Relu", {y})});
  }

  std::string Norm(const std::string& x) {
    const auto mean = [&](const std::string& y) {
      return b_.Op("Mean", {y, Ints({-1})}, {{"keep_dims", true}});
    };
    const auto y = d_.OneIn(2) ? x : b_.Op("Sub", {x, mean(x)});
    const auto factor =
        b_.Op("Rsqrt", {b_.Op("AddV2", {mean(b_.Op("Square", {y})), Scalar(0.5F)})});
    return b_.Op("Mul", {b_.Op("Mul", {y, factor}), d_.Numbers({kWidth})});
  }

  std::string KerasNorm(const std::string& x) {
    const auto rows = b_.Op("Mul", {Size(x, 0), Size(x, 1)});
    const auto fill = [&](float value) {
      return b_.Op("Fill", {b_.Op("Pack", {rows}), Scalar(value)});
    };
    const auto image =
        b_.Op("Reshape", {x, b_.Op("Pack", {Scalar(1), rows, Scalar(kWidth), Scalar(1)})});
    const auto y = b_.Op("FusedBatchNormV3", {image, fill(1), fill(0), Ones({0}), Ones({0})},
                         {{"data_format", "NCHW"}, {"epsilon", 0.5}, {"U", DType::kFloat32}});
    return b_.Op("Mul", {b_.Op("Reshape", {y, b_.Op("Shape", {x})}), d_.Numbers({kWidth})});
  }

  std::string KeyMask() {
    return b_.Op("StridedSlice",
                 {"mask", Ints({0, 0, 0, 0}), Ints({0, 0, 0, 0}), Ints({1, 1, 1, 1})},
                 {{"begin_mask", 9}, {"end_mask", 9}, {"new_axis_mask", 6}});
  }

  std::string Masked(const std::string& scores) {
    const auto mask = KeyMask();
    if (d_.OneIn(2)) return b_.Op("AddV2", {scores, mask});
    return b_.Op("SelectV2", {b_.Op("Greater", {mask, Scalar(-0.5F)}), scores, Scalar(-1e9F)});
  }

  std::string Attention(const std::string& x) {
    std::vector<std::string> qkv;
    const auto split =
        d_.OneIn(2) ? b_.Op("Split", {Scalar(2), Project(x, 3 * kWidth)}, {{"num_split", 3}}) : "";
    const bool folded = d_.OneIn(3);  // The heads go into the batch.
    const auto heads_first = [&](const std::string& y) {
      return b_.Op("Transpose", {y, Ints({0, 2, 1, 3})});
    };
    const auto regroup = [&](const std::string& y, bool fold, const Source& columns) {
      std::vector<Source> sizes = {Size(x, 0), Scalar(kHeads), Size(x, 1), columns};
      if (fold) sizes = {b_.Op("Mul", {Size(x, 0), Scalar(kHeads)}), Size(x, 1), columns};
      return folded ? b_.Op("Reshape", {y, b_.Op("Pack", sizes)}) : y;
    };
    for (int i = 0; i < 3; ++i) {
      const auto y = b_.Op("Identity", {split.empty() ? Project(x, kWidth) : b_.Output(split, i)});
      qkv.push_back(regroup(heads_first(Unflatten(y, x, {kHeads, kDepth})), true, Scalar(kDepth)));
    }
    auto scores = b_.Op("BatchMatMulV2", {qkv[0], qkv[1]}, {{"adj_y", true}});
    scores = b_.Op(d_.Pick({"RealDiv", "RealDiv", "Minimum"}), {scores, Scalar(7.0F)});
    if (depth_ == 0 && d_.OneIn(2))
      scores = regroup(Masked(regroup(scores, false, Size(x, 1))), true, Size(x, 1));
    auto weights = b_.Op("Softmax", {scores});
    if (depth_ == 0 && !folded && d_.OneIn(3)) weights = b_.Op("Mul", {weights, KeyMask()});
    const auto y = b_.Op("BatchMatMulV2", {weights, qkv[2]});
    return b_.Op("Tanh", {Unflatten(heads_first(regroup(y, false, Scalar(kDepth))), x, {kWidth})});
  }

  std::string Positions(const std::string& x) {
    constexpr int kRows = 6;  // Some lengths do not fit.
    const Tensor table = d_.Numbers({kRows, kWidth});
    const auto length = Size(x, 1);
    const auto rows =
        d_.OneIn(2) ? b_.Op("Gather", {table, b_.Op("Range", {Scalar(0), length, Scalar(1)})})
                    : b_.Op("StridedSlice", {table, Ints({0}), b_.Op("Pack", {length}), Ints({1})});
    return b_.Op("AddV2", {x, rows});
  }

  std::string Convolution(const std::string& x) {
    const auto image = b_.Op("ExpandDims", {x, Scalar(1)});
    const int stride = d_.Pick({1, 1, 2});
    const auto branch = [&] {
      return b_.Op("Conv2D", {image, d_.Numbers({1, d_.Pick({1, 2, 3}), kWidth, kWidth})},
                   {{"strides", {1, 1, stride, 1}},
                    {"padding", d_.Pick({"SAME", "SAME", "SAME", "VALID"})}});
    };
    const auto y = d_.OneIn(2) ? branch() : b_.Op("AddV2", {branch(), branch()});
    return b_.Op("Squeeze", {b_.Op("Tanh", {y})}, {{"squeeze_dims", {1}}});
  }

  std::string Cut(const std::string& x) {
    const auto end = d_.OneIn(2) ? b_.Const(Scalar(d_.Pick({-1, 2, 100})))
                                 : b_.Op("Sub", {Size(x, 1), Scalar(d_.Pick({1, 3}))});
    const auto part = b_.Op("StridedSlice",
                            {x, Ints({0, d_.Pick({0, 1, -2})}), b_.Op("Pack", {Scalar(0), end}),
                             Ints({1, d_.Pick({1, 1, 2})})},
                            {{"begin_mask", 1}, {"end_mask", 1}});
    const auto missing = b_.Op("Sub", {Size(x, 1), Size(part, 1)});
    const auto none = b_.Const(Ints({0, 0}));
    return b_.Op("Pad", {part, b_.Op("Pack", {none, b_.Op("Pack", {missing, Scalar(0)}), none})});
  }

  std::string Pooled(const std::string& x) {
    const auto pooled =
        b_.Op(d_.Pick({"Sum", "Max", "Mean"}), {x, Ints({d_.Below(3)})}, {{"keep_dims", true}});
    return b_.Op("Tanh", {b_.Op("Sub", {x, pooled})});
  }

  std::string WithoutRule(const std::string& x) {
    return b_.Op("MatrixDiagPart", {b_.Op("MatrixDiag", {x})});
  }

  std::string Residual(const std::string& x) {
    return b_.Op("AddV2", {Project(x, kWidth), "other"});
  }

  std::string Prefixed(const std::string& x) {
    if (d_.OneIn(2)) return b_.Op("ConcatV2", {"other", x, Scalar(1)});
    const auto both = b_.Op("Pack", {Dense(x), Dense(x)});  // These are computed in place.
    return b_.Op("Sum", {both, Scalar(0)});
  }

  // The length comes out of the computation.
  std::string Picked(const std::string& x) {
    const auto row = b_.Op("Max", {"mask", Scalar(0)});
    const auto places = b_.Op("Where", {b_.Op("Greater", {row, Scalar(0.0F)})});
    auto y = b_.Op("GatherV2", {x, b_.Op("Reshape", {places, Ints({-1})}), Scalar(1)});
    if (d_.OneIn(2)) return y;
    const auto image = b_.Op("ResizeBilinear", {b_.Op("ExpandDims", {y, Scalar(1)}), Ints({1, 3})});
    return b_.Op("Squeeze", {image}, {{"squeeze_dims", {1}}});
  }

  std::string Growing(const std::string& x) {
    const bool grows = d_.OneIn(2);
    const auto body = [&](Block& block, const Block::Tensors& in) -> Block::Tensors {
      const auto y = Layers(d_, block, 1).Stack(in[1], 1 + d_.Below(2));
      return {grows ? block.Op("ConcatV2", {y, in[2], Scalar(1)}) : y};
    };
    return b_.Loop(d_.Pick({1, 2}), {x}, {x}, body)[0];
  }

  std::string Chosen(const std::string& x) {
    const auto branch = [&](Block& block, const Block::Tensors& in) -> Block::Tensors {
      return {Layers(d_, block, 1).Stack(in[0], 1)};
    };
    const auto predicate =
        d_.OneIn(2) ? b_.Op(d_.Pick({"Equal", "Less"}), {Size(x, d_.Below(2)), Scalar(2)})
                    : b_.Op("Less", {b_.Op("Max", {"mask", Ints({0, 1})}), Scalar(0.6F)});
    return b_.Conditional(predicate, {x}, branch, branch)[0];
  }

  Dice& d_;
  Block& b_;
  const int depth_;
};

Session::Feeds DrawFeeds(Dice& d) {
  const auto size = [&] { return d.Pick<int64_t>({0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, kWidth}); };
  const int64_t batch = size();
  const int64_t length = d.OneIn(5) ? batch : size();
  const auto mostly = [&](int64_t usual) {
    return d.OneIn(8) ? d.Pick({int64_t{1}, size()}) : usual;
  };
  return {{"x", d.Numbers({batch, length, kWidth})},
          {"mask", d.Numbers({mostly(batch), mostly(length)})},
          {"other", d.Numbers({mostly(batch), mostly(length), kWidth})}};
}

// Returns how many of the Runs had an answer.
int ExpectTheSameResults(uint32_t seed) {
  Dice d(seed);
  Graph g;
  const auto declared = [&](const Sizes& shape) {
    return d.OneIn(3) ? std::nullopt : std::optional(shape);
  };
  g.Input("x", DType::kFloat32, declared({-1, -1, kWidth}));
  g.Input("mask", DType::kFloat32, declared({-1, -1}));
  g.Input("other", DType::kFloat32, declared({-1, -1, -1}));
  Block top(g, d.Pick({FlowStyle::kSwitch, FlowStyle::kIf}));
  const std::string y = Layers(d, top).Stack("x", 1 + d.Below(5));

  const Session plain = g.Load({.threads = 1, .optimize = false});
  const Session optimized = g.Load({.threads = d.Pick({1, 2})});
  int answers = 0;
  for (int run = 0; run < kShapesEach; ++run) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed << ", run " << run);
    const Session::Feeds feeds = DrawFeeds(d);
    const Outcome reference = TryRun(plain, feeds, {y});
    const Outcome outcome = TryRun(optimized, feeds, {y});
    if (reference.error) {
      EXPECT_THAT(outcome, FailsWith(::testing::HasSubstr("node "))) << reference.error->what();
      if (!outcome.error) continue;
      EXPECT_EQ(outcome.error->code(), reference.error->code()) << outcome.error->what();
    } else {
      EXPECT_THAT(outcome, IsNear(reference[0], {1e-3, 1e-3}));
      ++answers;
    }
  }
  return answers;
}

TEST(Passes, KeepTheResultsOfRandomGraphsAsShapesChange) {
  const int round = GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0;
  int answers = 0;
  for (int i = 0; i < kGraphs; ++i) answers += ExpectTheSameResults(round * kGraphs + i);
  EXPECT_GT(answers, kGraphs * kShapesEach / 2);
}

}  // namespace
}  // namespace runnel::testing

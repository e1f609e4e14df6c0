// Optimised against plain, on seeded random graphs that lean toward what the passes rewrite. Add
// --gtest_shuffle --gtest_repeat=N for fresh draws.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "runnel/testing.h"
#include "tests/fixtures/block.h"

namespace runnel::testing {
namespace {

constexpr int kGraphs = 1000;
constexpr int kRank = 4;
constexpr int kMaxDepth = 2;  // Of loops and conditionals.

// A tensor that may be larger is squashed before a product, so that rounding errors stay small.
constexpr double kMaxFactor = 4;

// A float32 tensor.
struct Term {
  std::string name;
  Sizes shape;
  double bound = 1;  // On the size of its elements.
};

Tensor IntsOf(const Sizes& values) {
  return Tensor::Copy<int32_t>({std::ssize(values)},
                               std::vector<int32_t>(values.begin(), values.end()));
}

// What all the blocks of one graph share.
struct Draw {
  explicit Draw(uint32_t seed) : random(seed) {}

  size_t Below(size_t count) { return random() % count; }
  bool OneIn(size_t count) { return Below(count) == 0; }

  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }

  // A rewrite that mixes up axes goes unnoticed by shape checks only where their sizes are equal.
  int64_t Size() {
    return Pick<int64_t>({usual_size, usual_size, usual_size, usual_size, other_size, 1});
  }
  Sizes Shape() { return {Pick<int64_t>({1, 2, Size()}), Size(), Size(), Size()}; }
  Tensor Numbers(const Sizes& shape) { return Random(shape, random()); }

  std::mt19937 random;
  const int64_t usual_size = Pick({2, 3, 4, 5, 8});
  const int64_t other_size = Pick({2, 3, 6, 9});
  // A feed's shape is known only to a Plan, and other shapes to the passes on a Program already.
  const bool feeds_numbers = Below(5) < 2;
  Graph graph;
  Session::Feeds feeds;
};

// Grows one block. Each step takes a tensor of rank 4 and gives another.
class Grower {
 public:
  Grower(Draw& draw, Block& block, int depth = 0) : d_(draw), b_(block), depth_(depth) {}

  Term Grow(Term x, size_t steps) {
    terms_.push_back(x);
    for (size_t i = 0; i < steps; ++i) {
      x = Step(d_.OneIn(8) ? Any() : x);
      terms_.push_back(x);
    }
    return x;
  }

  Term Any() { return terms_[d_.Below(terms_.size())]; }

  // A new tensor that is no constant.
  Term Source(const Sizes& shape) {
    if (depth_ == 0 && d_.feeds_numbers && !d_.OneIn(4)) return {Fed(d_.Numbers(shape)), shape};
    if (depth_ == 0 && d_.OneIn(2)) return Stored(Constant(shape));
    return Drawn(shape);
  }

 private:
  using Tensors = Block::Tensors;

  Term Step(const Term& x) {
    switch (d_.Below(depth_ < kMaxDepth ? 24 : 21)) {
      case 0:
      case 1:
      case 2:
      case 3:
      case 4:
        return Tail(BatchProduct(x));
      case 5:
        return Tail(Dense(x));
      case 6:
      case 7:
      case 8:
        return Tail(Convolution(x));
      case 9:
        return Pool(x);
      case 10:
        return Transposed(x);
      case 11:
        return Reshaped(x);
      case 12:
      case 13:
        return Arithmetic(x);
      case 14:
        return Activation(x);
      case 15:
        return Selection(x);
      case 16:
        return Reduction(x);
      case 17:
        return Tail(Normalized(x));
      case 18:
        return Branches(x);
      case 19:
        return {b_.Op("Softmax", {Small(x).name}), x.shape};
      case 20:
        return depth_ == 0 ? Stored(x) : Arithmetic(x);
      case 21:
        return Conditional(x);
      case 22:
        return Loop(x);
      default:
        return Recurrence(x);
    }
  }

  // Some of the ops that a product or a convolution may take over, mostly in the usual order.
  Term Tail(Term x) {
    struct Stage {
      Term (Grower::*add)(const Term&);
      size_t rarity;
    };
    Stage stages[] = {{&Grower::Reshaped, 8}, {&Grower::PerChannel, 3}, {&Grower::Arithmetic, 4},
                      {&Grower::Residual, 2}, {&Grower::Activation, 3}, {&Grower::Transposed, 2}};
    if (d_.OneIn(3)) std::ranges::shuffle(stages, d_.random);
    for (const Stage& stage : stages) {
      if (!d_.OneIn(stage.rarity)) continue;
      terms_.push_back(x);
      x = (this->*stage.add)(x);
    }
    return x;
  }

  // ---- Operands

  std::string Fed(const Tensor& value) {
    const std::string name = "feed" + std::to_string(d_.feeds.size());
    return d_.feeds.emplace_back(d_.graph.Input(name, value.dtype()), value).first;
  }

  Term Constant(const Sizes& shape) { return {b_.Const(d_.Numbers(shape)), shape}; }

  Term Drawn(const Sizes& shape) {
    const Attributes attributes = {{"dtype", DType::kFloat32},
                                   {"seed", static_cast<int>(1 + d_.Below(1000))}};
    return {b_.Op(d_.Pick({"RandomUniform", "TruncatedNormal"}), {IntsOf(shape)}, attributes),
            shape, 2};
  }

  // A tensor that is read elsewhere too, or a new one.
  Term Like(const Sizes& shape) {
    std::vector<Term> fitting = terms_;
    std::erase_if(fitting, [&](const Term& term) { return term.shape != shape; });
    return !fitting.empty() && d_.OneIn(3) ? fitting[d_.Below(fitting.size())] : Source(shape);
  }

  Term Weights(const Sizes& shape) { return d_.OneIn(4) ? Source(shape) : Constant(shape); }

  // A shape that broadcasts to `shape`.
  Sizes Narrowed(Sizes shape) {
    shape.erase(shape.begin(), shape.begin() + d_.Pick({0, 1, 2, kRank - 1, kRank - 1, kRank}));
    for (int64_t& size : shape) size = d_.OneIn(4) ? 1 : size;
    return shape;
  }

  Term Small(const Term& x) {
    return x.bound <= kMaxFactor ? x : Term{b_.Op("Tanh", {x.name}), x.shape};
  }

  // `x` by way of a variable. One that the graph writes is never folded.
  Term Stored(Term x) {
    const auto variable = b_.Op("VarHandleOp", {},
                                {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape(x.shape)}});
    std::string written = b_.Op("AssignVariableOp", {variable, x.name});
    if (d_.OneIn(3)) {
      written = b_.Op("ResourceApplyGradientDescent",
                      {variable, Scalar(0.5F), d_.Numbers(x.shape), "^" + written});
      x.bound += 0.5;
    }
    x.name = b_.Op("ReadVariableOp", {variable, "^" + written}, {{"dtype", DType::kFloat32}});
    return x;
  }

  // ---- Moving elements

  Sizes Permutation() {
    Sizes order = {0, 2, 1, 3};  // As attention splits and joins its heads.
    if (d_.OneIn(2)) std::shuffle(order.begin(), order.end() - d_.Pick({0, 1}), d_.random);
    return order;
  }

  Term Transposed(const Term& x, const Sizes& order) {
    Term y{b_.Op("Transpose", {x.name, IntsOf(order)}), x.shape, x.bound};
    for (int axis = 0; axis < kRank; ++axis) y.shape[axis] = x.shape[order[axis]];
    return y;
  }
  Term Transposed(const Term& x) { return Transposed(x, Permutation()); }

  Term Reshaped(const Term& x, const Sizes& shape) {
    return {b_.Op("Reshape", {x.name, IntsOf(shape)}), shape, x.bound};
  }
  Term Reshaped(const Term& x) {
    Sizes shape = x.shape;
    std::shuffle(shape.begin(), shape.end(), d_.random);
    return Reshaped(x, shape);
  }

  // ---- Elementwise ops

  Term Residual(const Term& x) { return Binary("AddV2", x, Like(x.shape)); }

  Term Arithmetic(const Term& x) {
    const char* op = d_.Pick({"AddV2", "Add", "Sub", "Mul", "Mul", "Maximum", "Minimum"});
    return Binary(op, x, d_.OneIn(3) ? Like(x.shape) : Weights(Narrowed(x.shape)));
  }

  // In either order.
  Term Binary(const std::string& op, Term x, Term other) {
    if (op == "Mul") {
      x = Small(x);
      other = Small(other);
    }
    const Sizes shape = x.shape;
    if (d_.OneIn(3)) std::swap(x, other);
    return {b_.Op(op, {x.name, other.name}), shape,
            op == "Mul" ? x.bound * other.bound : x.bound + other.bound};
  }

  Term Activation(const Term& x) {
    if (d_.OneIn(4)) return {b_.Op(d_.Pick({"Tanh", "Sigmoid", "Erf"}), {x.name}), x.shape};
    const char* op = d_.Pick({"Relu", "Relu", "Relu6", "LeakyRelu", "Elu", "Neg", "Abs"});
    return {b_.Op(op, {x.name}), x.shape, x.bound};
  }

  Term PerChannel(const Term& x) {
    const Sizes channels = {x.shape.back()};
    const auto vector = [&] { return d_.Numbers(channels); };
    if (d_.OneIn(2)) return {b_.Op("BiasAdd", {x.name, vector()}), x.shape, x.bound + 1};
    if (d_.OneIn(3)) return {b_.Op("RealDiv", {x.name, Scalar(-3.0F)}), x.shape, x.bound};
    return {b_.Op("FusedBatchNormV3", {x.name, vector(), vector(), vector(), Iota(channels)},
                  {{"is_training", false}, {"epsilon", 1.0}, {"U", DType::kFloat32}}),
            x.shape, x.bound + 2};
  }

  // Both branches agree where the comparison changes, so rounding cannot make it jump.
  Term Selection(const Term& x) {
    const bool leaky = d_.OneIn(2);
    const Term other =
        leaky ? Term{b_.Op("Mul", {x.name, d_.Numbers(Narrowed(x.shape))}), x.shape, x.bound}
              : Like(x.shape);
    const auto mask = b_.Op(d_.Pick({"Less", "Greater", "GreaterEqual"}),
                            {x.name, leaky ? b_.Const(Scalar(0.0F)) : other.name});
    return {b_.Op(d_.Pick({"Select", "SelectV2"}), {mask, x.name, other.name}), x.shape,
            std::max(x.bound, other.bound)};
  }

  // The same arithmetic on each part of a Split.
  Term Branches(const Term& x) {
    const auto axis = static_cast<int>(d_.Below(kRank));
    const int64_t count = x.shape[axis];
    if (count == 1) return x;
    const auto split = b_.Op("Split", {Scalar(axis), x.name}, {{"num_split", count}});
    const char* op = d_.Pick({"Mul", "AddV2", "Sub"});
    std::vector<Graph::Source> parts;
    parts.reserve(count + 1);
    for (int64_t i = 0; i < count; ++i)
      parts.emplace_back(b_.Op("Tanh", {b_.Op(op, {b_.Output(split, i), d_.Numbers({})})}));
    if (d_.OneIn(4)) std::swap(parts.front(), parts.back());
    parts.emplace_back(Scalar(axis));
    return {b_.Op("ConcatV2", parts), x.shape};
  }

  // ---- Reductions

  Term Reduction(const Term& x) {
    const auto first = static_cast<int64_t>(d_.Below(kRank));
    const Sizes axes = d_.OneIn(2) ? Sizes{first} : Sizes{first, (first + d_.Pick({1, 2})) % kRank};
    const auto reduced = b_.Op(d_.Pick({"Mean", "Mean", "Max", "Min"}), {x.name, IntsOf(axes)},
                               {{"keep_dims", true}});
    const Term other = d_.OneIn(2) ? x : Like(x.shape);
    return {b_.Op("Sub", {other.name, reduced}), x.shape, other.bound + x.bound};
  }

  Term Normalized(const Term& input) {
    const std::string x = Small(input).name;
    const int axis = d_.Pick({-1, -1, 3, 2, 1});
    // Without its dimension, the mean broadcasts along another axis, if that has the same size.
    const bool keeps = axis != -1 || std::ranges::count(input.shape, input.shape[0]) < kRank;
    const auto mean_of = [&](const std::string& y) {
      return b_.Op("Mean", {y, Ints({axis})}, {{"keep_dims", keeps || d_.OneIn(2)}});
    };
    const auto mean = mean_of(x);
    const auto centred = b_.Op("Sub", {x, mean});
    const auto squares =
        d_.OneIn(2) ? b_.Op("Square", {centred}) : b_.Op("SquaredDifference", {x, mean});
    const auto variance = b_.Op("AddV2", {mean_of(squares), Scalar(0.5F)});
    Term y{"", input.shape, 3 * kMaxFactor};
    if (d_.OneIn(2)) {
      y.name = b_.Op("RealDiv", {centred, b_.Op("Sqrt", {variance})});
      return y;
    }
    const auto factor = b_.Op("Mul", {b_.Op("Rsqrt", {variance}), d_.Numbers(Narrowed(y.shape))});
    const auto shift = b_.Op("Sub", {d_.Numbers(Narrowed(y.shape)), b_.Op("Mul", {mean, factor})});
    y.name = b_.Op("AddV2", {b_.Op("Mul", {x, factor}), shift});
    return y;
  }

  // ---- Products

  Term BatchProduct(const Term& x) {
    const Term a = Small(d_.OneIn(4) ? Transposed(x) : x);
    const bool flip_a = d_.OneIn(4);
    const bool flip_b = d_.OneIn(3);
    const int64_t inner = a.shape[flip_a ? 2 : 3];
    const Sizes result = {a.shape[0], a.shape[1], a.shape[flip_a ? 3 : 2], d_.Size()};
    Sizes shape = {result[0], d_.OneIn(6) ? 1 : result[1], inner, result[3]};
    if (flip_b) std::swap(shape[2], shape[3]);
    Term b;
    if (d_.OneIn(3)) {
      const Sizes order = Permutation();
      Sizes before(kRank);
      for (int axis = 0; axis < kRank; ++axis) before[order[axis]] = shape[axis];
      b = Transposed(Small(Like(before)), order);
    } else {
      b = d_.OneIn(4) ? Weights({shape[2], shape[3]}) : Small(Like(shape));
    }
    return {b_.Op("BatchMatMulV2", {a.name, b.name}, {{"adj_x", flip_a}, {"adj_y", flip_b}}),
            result, a.bound * b.bound * static_cast<double>(inner)};
  }

  Term MatMul(const Term& a, int64_t columns) {
    const bool flip = d_.OneIn(3);
    const Term w = Weights(flip ? Sizes{columns, a.shape[1]} : Sizes{a.shape[1], columns});
    return {b_.Op("MatMul", {a.name, w.name}, {{"transpose_b", flip}}),
            {a.shape[0], columns},
            a.bound * w.bound * static_cast<double>(a.shape[1])};
  }

  Term Dense(const Term& x) {
    const Sizes& s = x.shape;
    const Term y = MatMul(Reshaped(Small(x), {s[0] * s[1] * s[2], s[3]}), d_.Size());
    return Reshaped(y, {s[0], s[1], s[2], y.shape[1]});
  }

  // ---- Windows

  // With as many zeros as let a VALID window of this size keep the shape.
  std::string Padded(const Term& x, int height, int width) {
    const auto top = static_cast<int>(d_.Below(height));
    const auto left = static_cast<int>(d_.Below(width));
    return b_.Op(
        "Pad", {x.name, Ints({4, 2}, {0, 0, top, height - 1 - top, left, width - 1 - left, 0, 0})});
  }

  Term Convolution(const Term& input) {
    const Term x = Small(input);
    const int height = d_.Pick({1, 2, 3, 3});
    const int width = d_.Pick({height, height, 1, 3});
    const bool depthwise = d_.OneIn(4);
    const int64_t outputs = depthwise ? 1 : d_.Size();
    const Term filter = Weights({height, width, x.shape[3], outputs});
    const auto convolve = [&](const std::string& image, const char* padding) {
      return b_.Op(depthwise ? "DepthwiseConv2dNative" : "Conv2D", {image, filter.name},
                   {{"strides", {1, 1, 1, 1}}, {"padding", padding}});
    };
    Term y{"", x.shape, x.bound * filter.bound * height * width * static_cast<double>(x.shape[3])};
    if (!depthwise) y.shape[3] = outputs;
    if (!d_.OneIn(5)) {
      y.name = d_.OneIn(2) ? convolve(x.name, "SAME") : convolve(Padded(x, height, width), "VALID");
      return y;
    }
    // Dilated by two.
    const auto down = static_cast<int>(x.shape[1] % 2);
    const auto across = static_cast<int>(x.shape[2] % 2);
    const Tensor pads =
        Ints({2, 2}, {height - 1, height - 1 + down, width - 1, width - 1 + across});
    const auto small = convolve(b_.Op("SpaceToBatchND", {x.name, Ints({2, 2}), pads}), "VALID");
    y.name = b_.Op("BatchToSpaceND", {small, Ints({2, 2}), Ints({2, 2}, {0, down, 0, across})});
    return y;
  }

  Term Pool(const Term& input) {
    const Term x = d_.OneIn(3) ? input : Activation(input);
    const int side = d_.Pick({2, 3});
    const Attributes window = {
        {"ksize", {1, side, side, 1}}, {"strides", {1, 1, 1, 1}}, {"padding", "VALID"}};
    return {b_.Op(d_.Pick({"MaxPool", "MaxPool", "AvgPool"}), {Padded(x, side, side)}, window),
            x.shape, x.bound};
  }

  // ---- Control flow

  // Grows a tensor of the shape of `x` inside `block`, where `x` and `other` have these names.
  std::string Inside(Block& block, Term x, Term other, const std::string& x_name,
                     const std::string& other_name) {
    x.name = x_name;
    other.name = other_name;
    Grower inner(d_, block, depth_ + 1);
    inner.terms_.push_back(other);
    Term y = inner.Grow(x, d_.Below(3));
    if (y.shape != x.shape) {
      const auto mean = block.Op("Mean", {block.Op("Sin", {y.name}), Ints({0, 1, 2, 3})});
      y = {block.Op("Sub", {x.name, mean}), x.shape, x.bound + 1};
    }
    return inner.Small(y).name;
  }

  Term Conditional(const Term& input) {
    const Term x = Small(input);
    const Term other = Any();
    // The choice is exact, and is known either only in a Run or at once.
    const Term choice = d_.OneIn(4) ? Constant({}) : Drawn({});
    const auto branch = [&](Block& block, const Tensors& in) -> Tensors {
      return {Inside(block, x, other, in[0], in[1])};
    };
    const auto predicate = b_.Op("Less", {choice.name, Scalar(0.25F)});
    return {b_.Conditional(predicate, {x.name, other.name}, branch, branch)[0], x.shape,
            kMaxFactor};
  }

  Term Loop(const Term& input) {
    Term x = Small(input);
    x.bound = kMaxFactor;
    const Term other = Any();
    const auto body = [&](Block& block, const Tensors& in) -> Tensors {
      return {Inside(block, x, other, in[1], in[2])};
    };
    return {b_.Loop(d_.Pick({0, 1, 2, 2}), {x.name}, {other.name}, body)[0], x.shape, kMaxFactor};
  }

  // A recurrent layer, whose steps are the first dimension.
  Term Recurrence(const Term& x) {
    const Sizes& s = x.shape;
    const Sizes step = {s[1] * s[2], s[3]};
    const Sizes state = {step[0], d_.Size()};
    const Attributes floats = {{"element_dtype", DType::kFloat32}};
    const auto inputs = b_.Op("TensorListFromTensor",
                              {Reshaped(Small(x), {s[0], step[0], step[1]}).name, IntsOf(step)});
    const auto steps = static_cast<int>(s[0]);
    const auto blank = b_.Op("TensorListReserve", {IntsOf(state), Scalar(steps)}, floats);
    const auto body = [&](Block& block, const Tensors& in) -> Tensors {
      const Term item{block.Op("TensorListGetItem", {in[3], in[0], IntsOf(step)}, floats), step};
      const Term projected = Grower(d_, block, depth_ + 1).MatMul(item, state[1]);
      const auto next = block.Op("Tanh", {block.Op("AddV2", {projected.name, in[1]})});
      return {next, block.Op("TensorListSetItem", {in[2], in[0], next})};
    };
    const auto list = b_.Loop(steps, {Constant(state).name, blank}, {inputs}, body)[1];
    return Reshaped({b_.Op("TensorListStack", {list, IntsOf(state)}, floats)},
                    {s[0], s[1], s[2], state[1]});
  }

  Draw& d_;
  Block& b_;
  const int depth_;
  std::vector<Term> terms_;  // What later steps may read again.
};

void ExpectTheSameResults(uint32_t seed) {
  Draw d(seed);
  Block top(d.graph, d.Pick({FlowStyle::kSwitch, FlowStyle::kIf, FlowStyle::kCase}));
  Grower grower(d, top);
  const Term start = grower.Source(d.Shape());
  std::vector<std::string> fetches = {grower.Grow(start, 2 + d.Below(7)).name};
  for (size_t more = d.Below(3); more > 0; --more) fetches.push_back(grower.Any().name);

  const Session plain = d.graph.Load({.threads = 1, .optimize = false});
  const Session optimized = d.graph.Load({.threads = d.Pick({1, 2})});
  for (int run = 0; run < 2; ++run) {  // The second has other random numbers, and a used Frame.
    const Outcome reference = TryRun(plain, d.feeds, fetches);
    ASSERT_THAT(reference, Succeeds()) << "seed " << seed;
    std::vector<TensorMatcher> expected;
    expected.reserve(fetches.size());
    for (const Tensor& y : reference.outputs) expected.push_back(IsNear(y, {1e-4, 1e-4}));
    ASSERT_THAT(TryRun(optimized, d.feeds, fetches), Yields(expected)) << "seed " << seed;
  }
}

TEST(Passes, KeepTheResultsOfRandomGraphs) {
  const int round = GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0;
  for (int i = 0; i < kGraphs; ++i) ExpectTheSameResults(round * kGraphs + i);
}

}  // namespace
}  // namespace runnel::testing

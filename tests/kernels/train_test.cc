#include <random>

#include "runnel/profile.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

TEST(Apply, EveryRuleAndFormGivesTensorFlowsValues) {
  for (const bool optimize : {false, true}) {
    const Session session =
        Session::Load("tests/fixtures/optimizers/model.pb", {.optimize = optimize});
    session.Run({}, {}, {"init"});
    for (int step = 0; step < 2; ++step) session.Run({}, {"y"});
    EXPECT_THAT(TryRun(session, {}, {"y"}), IsNear(LoadNpy("tests/fixtures/optimizers/y.npy")));
  }
}

// Variables that "init" sets.
struct Model : Graph {
  std::string Variable(const Tensor& value) {
    const Attributes attributes = {
        {"dtype", value.dtype()},
        {"shape", Attribute::Shape(Sizes(value.shape().begin(), value.shape().end()))}};
    const std::string handle = Op("VarHandleOp", {}, attributes);
    inits.emplace_back("^" + Op("AssignVariableOp", {handle, value}));
    return handle;
  }
  std::string Read(const std::string& handle, const std::string& after,
                   DType dtype = DType::kFloat32) {
    return Op("ReadVariableOp", {handle, "^" + after}, {{"dtype", dtype}});
  }
  Session Start(const SessionOptions& options = {.threads = 1}) const {
    Graph whole = *this;
    whole.Node("init", "NoOp", inits);
    const Session session = whole.Load(options);
    session.Run({}, {}, {"init"});
    return session;
  }

  std::vector<Source> inits;
};

TEST(Apply, FusedUpdatesEqualSeparateOnesBitForBit) {
  std::mt19937 random(1);
  Model g;
  std::vector<Graph::Source> updates;
  std::vector<std::string> variables;
  for (int i = 0; i < 40; ++i) {
    const Sizes shape = {i == 7 ? 50'000 : static_cast<int64_t>(random() % 300)};
    variables.push_back(g.Variable(Random(shape, random())));
    const Tensor rate = Scalar(0.01F * static_cast<float>(i));
    const Tensor beta = Scalar(0.9F);
    updates.emplace_back(
        "^" + g.Op("ResourceApplyAdam",
                   {variables.back(), g.Variable(Random(shape, random())), g.Variable(Ones(shape)),
                    beta, beta, rate, beta, beta, Scalar(1e-7F), Random(shape, random())}));
  }
  const std::string step = g.Op("NoOp", updates);
  std::vector<std::string> fetches;
  fetches.reserve(variables.size());
  for (const std::string& variable : variables) fetches.push_back(g.Read(variable, step));
  const std::vector<Tensor> separate = g.Start({.threads = 1, .optimize = false}).Run({}, fetches);
  Profile profile;
  EXPECT_THAT(Outcome{g.Start({.threads = 3}).Run({}, fetches, {}, {.profile = &profile})},
              Yields({separate.begin(), separate.end()}));
  EXPECT_THAT(profile.Steps(), Contains(Field(&StepProfile::op, "ResourceApplyAdam x40")));
}

TEST(Apply, IsNotDelayedPastAReadOfItsVariable) {
  Model g;
  const auto a = g.Variable(Scalar(10.0F));
  const auto b = g.Variable(Scalar(10.0F));
  const auto first = g.Op("ResourceApplyGradientDescent", {a, Scalar(1.0F), Scalar(3.0F)});
  const auto second = g.Op("ResourceApplyGradientDescent", {b, Scalar(1.0F), g.Read(a, first)});
  const auto y = g.Read(b, second);
  EXPECT_THAT(TryRun(g.Start(), {}, {y}), Is(Scalar(3.0F)));
}

TEST(Apply, TakesOtherFloatTypes) {
  for (const DType dtype : {DType::kFloat64, DType::kFloat16, DType::kBFloat16}) {
    Model g;
    const auto x = g.Variable(As(dtype, Floats({4, 8})));
    const auto y = g.Read(x,
                          g.Op("ResourceApplyGradientDescent",
                               {x, As(dtype, Scalar(0.5F)), As(dtype, Floats({2, 4}))}),
                          dtype);
    EXPECT_THAT(TryRun(g.Start(), {}, {y}), Is(As(dtype, Floats({3, 6}))));
  }
}

TEST(Apply, RefusesWhatDoesNotFitAndChangesNothing) {
  Model g;
  const auto x = g.Variable(Ones({2, 1}));
  const auto slot = g.Variable(Ones({2, 1}));
  const auto sparse =
      g.Op("ResourceSparseApplyAdagrad", {x, slot, Scalar(1.0F), Ones({2, 1}), Ints({0, 2})});
  const auto wide = g.Op("ResourceApplyAdagrad", {x, slot, Scalar(1.0F), Ones({3})});
  const auto twice = g.Op("ResourceApplyAdagrad", {x, x, Scalar(1.0F), Ones({2, 1})});
  const auto y = g.Read(x, g.Op("NoOp", {}));
  const Session session = g.Start();
  EXPECT_THAT(TryRun(session, {}, {}, {sparse}), FailsWith(HasSubstr("index 2")));
  EXPECT_THAT(TryRun(session, {}, {}, {wide}), FailsWith(HasSubstr("float32[3]")));
  EXPECT_THAT(TryRun(session, {}, {}, {twice}), FailsWith(HasSubstr("twice")));
  EXPECT_THAT(TryRun(session, {}, {y}), Is(Ones({2, 1})));
}

}  // namespace
}  // namespace runnel::testing

#include "runnel/batcher.h"

#include <atomic>
#include <cmath>
#include <future>
#include <random>
#include <thread>

#include "runnel/profile.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/gate.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

Outcome TryBatched(const Batcher& batcher, const std::vector<Tensor>& inputs,
                   const RunOptions& options = {}) {
  std::vector<Tensor> outputs;
  Outcome outcome = Try([&] { batcher.Run(inputs, outputs, options); });
  outcome.outputs = outputs;
  return outcome;
}

std::future<Outcome> Send(const Batcher& batcher, const std::vector<Tensor>& inputs,
                          const RunOptions& options = {}) {
  const int64_t before = batcher.stats().requests;
  auto outcome = std::async(std::launch::async, TryBatched, batcher, inputs, options);
  while (batcher.stats().requests == before) std::this_thread::yield();
  return outcome;
}

// A first request is held at the gate. So later ones wait, until they have four rows together.
class Crowded : public ::testing::Test {
 protected:
  static constexpr int64_t kFirstRows = 100;

  void Open(const Graph& graph, const CallSpec& spec, const std::vector<Tensor>& others = {}) {
    batcher_.emplace(graph.Load({.threads = 1, .custom_ops = {gate_.op()}}).Prepare(spec),
                     BatcherOptions{.max_rows = 4, .max_wait = 1h});
    gate_.Hold(kFirstRows);
    std::vector<Tensor> inputs = {Ones({kFirstRows, 2})};
    inputs.insert(inputs.end(), others.begin(), others.end());
    first_ = Send(*batcher_, inputs);
    gate_.Arrivals(1);
  }
  void Open() { Open(Gated(), {.feeds = {"x"}, .fetches = {"y"}}); }

  void TearDown() override {
    gate_.Release(kFirstRows);
    EXPECT_THAT(first_.get(), Succeeds());
  }

  std::future<Outcome> Request(const Sizes& shape, float value, const RunOptions& options = {}) {
    return Send(*batcher_, {Full(shape, value)}, options);
  }

  Gate gate_;
  std::optional<Batcher> batcher_;
  std::future<Outcome> first_;
};

TEST_F(Crowded, JoinsRequestsAndGivesEachItsOwnRows) {
  Open();
  auto a = Request({1, 2}, 1);
  auto b = Send(*batcher_, {Iota({2, 2})});
  auto c = Request({1, 2}, 3);
  EXPECT_THAT(a.get(), Is(Full({1, 2}, -1)));
  EXPECT_THAT(b.get(), Is(Floats({2, 2}, {0, -1, -2, -3})));
  EXPECT_THAT(c.get(), Is(Full({1, 2}, -3)));
  EXPECT_THAT(gate_.Arrivals(), ElementsAre(kFirstRows, 4));
  EXPECT_THAT(batcher_->stats(), ::testing::FieldsAre(4, 2));
}

TEST_F(Crowded, JoinsOnlyRequestsWhoseOtherSizesAgree) {
  Open();
  auto narrow = Request({2, 2}, 1);
  auto wide = Request({2, 3}, 2);
  EXPECT_THAT(Request({2, 3}, 3).get(), Is(Full({2, 3}, -3)));
  EXPECT_THAT(wide.get(), Is(Full({2, 3}, -2)));
  EXPECT_THAT(Request({2, 2}, 4).get(), Is(Full({2, 2}, -4)));
  EXPECT_THAT(narrow.get(), Is(Full({2, 2}, -1)));
}

TEST_F(Crowded, JoinsOnlyRequestsWhoseScalarsAreEqual) {
  Graph g = Gated();
  g.Node("scaled", "AsString", {g.Op("Mul", {"y", g.Input("scale")})}, {{"precision", 0}});
  Open(g, {.feeds = {"x", "scale"}, .fetches = {"scaled"}}, {Scalar(1.0F)});
  const auto send = [&](float x, float scale) {
    return Send(*batcher_, {Full({2, 1}, x), Scalar(scale)});
  };
  std::array outcomes = {send(1, 2), send(1, 3), send(2, 2), send(3, 3)};
  for (size_t i = 0; const char* expected : {"-2", "-3", "-4", "-9"})
    EXPECT_THAT(outcomes[i++].get(), Is(Strings({2, 1}, {expected, expected})));
  EXPECT_THAT(gate_.Arrivals(), ElementsAre(kFirstRows, 4, 4));
}

TEST_F(Crowded, FailsOnlyTheBadRequest) {
  Open();
  auto good = Request({3, 2}, 1);
  EXPECT_THAT(Request({1, 2}, NAN).get(), FailsWith(HasSubstr("bad request")));
  EXPECT_THAT(good.get(), Is(Full({3, 2}, -1)));
  EXPECT_THAT(gate_.Arrivals(), UnorderedElementsAre(kFirstRows, 4, 3, 1));
  EXPECT_THAT(TryBatched(*batcher_, {}), FailsWith(HasSubstr("1 feeds")));
  EXPECT_THAT(TryBatched(*batcher_, {Tensor()}), FailsWith(HasSubstr("no tensor")));
}

TEST_F(Crowded, LetsARequestLeaveWhileItWaits) {
  Open();
  std::atomic<bool> cancel = false;
  auto leaves = Request({1, 2}, 1, {.cancel = &cancel});
  auto stays = Request({2, 2}, 2);
  cancel = true;
  EXPECT_THAT(leaves.get(), FailsWith(ErrorCode::kCancelled));
  EXPECT_THAT(Request({2, 2}, 3).get(), Is(Full({2, 2}, -3)));
  EXPECT_THAT(stays.get(), Is(Full({2, 2}, -2)));
}

TEST_F(Crowded, LetsARequestLeaveWhileItsBatchRuns) {
  Open();
  gate_.Hold(4);
  std::atomic<bool> cancel = false;
  auto stays = Request({3, 2}, 2);
  auto leaves = Request({1, 2}, 1, {.cancel = &cancel});
  gate_.Arrivals(2);
  cancel = true;
  EXPECT_THAT(leaves.get(), FailsWith(ErrorCode::kCancelled));
  gate_.Release(4);
  EXPECT_THAT(stays.get(), Is(Full({3, 2}, -2)));
}

TEST_F(Crowded, ServesTheOthersIfTheCallerThatRunsTheBatchIsCancelled) {
  Open();
  gate_.Hold(4);
  std::atomic<bool> cancel = false;
  auto stays = Request({3, 2}, 2, {.timeout = 1h});
  auto runs = Request({1, 2}, 1, {.cancel = &cancel});
  gate_.Arrivals(2);
  cancel = true;
  gate_.Release(4);
  EXPECT_THAT(runs.get(), FailsWith(ErrorCode::kCancelled));
  EXPECT_THAT(Request({1, 2}, 5).get(), Is(Full({1, 2}, -5)));
  EXPECT_THAT(stays.get(), Is(Full({3, 2}, -2)));
}

TEST_F(Crowded, KeepsARequestsDeadlineThoughItsBatchGoesOn) {
  Open();
  gate_.Hold(4);
  auto stays = Request({3, 2}, 2);
  EXPECT_THAT(Request({1, 2}, 1, {.timeout = 2s}).get(), FailsWith(ErrorCode::kDeadlineExceeded));
  gate_.Release(4);
  EXPECT_THAT(stays.get(), Is(Full({3, 2}, -2)));
}

TEST_F(Crowded, RunsARequestWithAProfileAlone) {
  Open();
  Profile profile;
  EXPECT_THAT(Request({1, 2}, 1, {.profile = &profile}).get(), Is(Full({1, 2}, -1)));
  EXPECT_THAT(profile.Table(), HasSubstr("[1,2]"));
}

TEST_F(Crowded, RunsRequestsAloneIfAnOutputHasNoRows) {
  Graph g = Gated();
  g.Node("sums", "Sum", {"y", Scalar(0)});
  Open(g, {.feeds = {"x"}, .fetches = {"sums"}});
  auto a = Request({3, 2}, 1);
  EXPECT_THAT(Request({1, 2}, 5).get(), Is(Floats({-5, -5})));
  EXPECT_THAT(a.get(), Is(Floats({-3, -3})));
  EXPECT_THAT(Request({1, 2}, 7).get(), Is(Floats({-7, -7})));
}

TEST_F(Crowded, ServesThoseWhoWaitThoughTheHostLetsGoOfEverything) {
  Open();
  auto a = Request({3, 2}, 1);
  const Batcher copy = *batcher_;
  batcher_.reset();
  EXPECT_THAT(TryBatched(copy, {Full({1, 2}, 2)}), Is(Full({1, 2}, -2)));
  EXPECT_THAT(a.get(), Is(Full({3, 2}, -1)));
}

TEST(Batcher, NeverMakesALoneCallerWait) {
  const Batcher batcher(Busy().Load().Prepare({.feeds = {"x"}, .fetches = {"sum"}}),
                        {.max_wait = 1h});
  for (int i = 0; i < 3; ++i)
    EXPECT_THAT(Send(batcher, {Ones({1, 64})}).get(), Is(Full({1, 64}, 4 * 64)));
}

TEST(Batcher, RefusesWhatItCannotJoin) {
  Graph g;
  g.Node("y", "Neg", {g.Input("one", DType::kFloat32, Sizes{1, 4})});
  g.Node("v", "VarHandleOp", {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({4})}});
  g.Node("add", "AssignAddVariableOp", {"v", g.Input("x")});
  const auto table = g.Op("MutableHashTableV2", {},
                          {{"key_dtype", DType::kInt64}, {"value_dtype", DType::kFloat32}});
  g.Node("put", "LookupTableInsertV2", {table, Longs({1}), "x"});
  const auto making = [session = g.Load()](const CallSpec& spec, const BatcherOptions& options) {
    return Try([&] { const Batcher batcher(session.Prepare(spec), options); });
  };
  EXPECT_THAT(making({{"one"}, {"y"}}, {}), FailsWith(HasSubstr("first dimension")));
  EXPECT_THAT(making({{"x"}, {}, {"add"}}, {}), FailsWith(HasSubstr("writes a variable")));
  EXPECT_THAT(making({{"x"}, {}, {"put"}}, {}), FailsWith(HasSubstr("or a table")));
  EXPECT_THAT(making({{"x"}, {"x"}}, {.max_rows = 0}), FailsWith(HasSubstr("max_rows")));
  EXPECT_THAT(making({{"x"}, {"x"}}, {.max_wait = -1s}), FailsWith(HasSubstr("max_wait")));
}

TEST(Batcher, GivesEachOfManyCallersItsOwnResultOrItsOwnError) {
  Gate gate;
  const Batcher batcher(
      Gated().Load({.threads = 2, .custom_ops = {gate.op()}}).Prepare({{"x"}, {"y"}}),
      {.max_rows = 8, .max_wait = 200us});
  std::atomic<bool> cancel = false;
  std::vector<std::jthread> callers(8);
  for (int seed = 0; std::jthread& caller : callers) {
    caller = std::jthread([&, random = std::mt19937(seed++)]() mutable {
      std::vector<Tensor> outputs;
      for (int i = 0; i < 300; ++i) {
        const Sizes shape = {static_cast<int64_t>(random() % 4), random() % 8 == 0 ? 3 : 2};
        const bool bad = shape[0] > 0 && random() % 10 == 0;
        const auto value = static_cast<float>(random() % 1000);
        const Tensor x = Full(shape, bad ? NAN : value);
        RunOptions options;
        if (random() % 4 == 0) options.timeout = random() % 300 * 1us;
        if (random() % 4 == 0) options.cancel = &cancel;
        cancel = random() % 4 == 0;
        const std::optional<Error> error =
            Try([&] { batcher.Run({&x, 1}, outputs, options); }).error;
        if (!error) {
          ASSERT_FALSE(bad);
          ASSERT_THAT(outputs[0], Is(Full(shape, -value)));
        } else if (error->code() == ErrorCode::kCancelled) {
          ASSERT_NE(options.cancel, nullptr);
        } else {
          ASSERT_TRUE(error->code() == ErrorCode::kDeadlineExceeded ? options.timeout.has_value()
                                                                    : bad);
        }
      }
    });
  }
}

}  // namespace
}  // namespace runnel::testing

#include <thread>

#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/recommender.h"

namespace runnel::testing {
namespace {

constexpr size_t kMegabyte = 1 << 20;

TEST(MemoryLimit, CountsATablesRowsAndGetsThemBack) {
  const Runtime runtime({.threads = 1, .memory_limit = 8 * kMegabyte});
  const Session session = Recommender(1).Load({.runtime = runtime});
  const auto put = [&](int64_t count, float value) {
    return TryRun(
        session, {{"ids", Iota({count}, DType::kInt64)}, {"rows", Full({count, kRowWidth}, value)}},
        {}, {"put"});
  };
  ASSERT_THAT(put(20'000, 1), Succeeds());
  EXPECT_GT(runtime.memory().in_use, 20'000 * kRowWidth * sizeof(float));
  EXPECT_THAT(put(40'000, 2), FailsWith(ErrorCode::kResourceExhausted));
  EXPECT_THAT(TryRun(session, {{"ids", Longs({0, 19'999})}}, {"get"}), Is(Ones({2, kRowWidth})));
  EXPECT_THAT(put(20'000, 3), Succeeds());  // Rows that are there need no more room.
  session.Run({{"ids", Iota({19'999}, DType::kInt64)}}, {}, {"drop"});
  EXPECT_LT(runtime.memory().in_use, kMegabyte / 100);
  EXPECT_THAT(TryRun(session, {{"ids", Longs({19'999})}}, {"get"}), Is(Full({1, kRowWidth}, 3)));
}

TEST(MemoryLimit, CountsATablesStrings) {
  Graph g;
  const auto table = g.Op("MutableHashTableV2", {},
                          {{"key_dtype", DType::kString}, {"value_dtype", DType::kString}});
  g.Node("put", "LookupTableInsertV2", {table, g.Input("key", DType::kString), "key"});
  g.Node("drop", "LookupTableRemoveV2", {table, "key"});
  const Runtime runtime({.threads = 1, .memory_limit = 3 * kMegabyte});
  {
    const Session session = g.Load({.runtime = runtime});
    const auto call = [&](const char* target, char letter) {
      return TryRun(session, {{"key", Scalar(std::string(kMegabyte, letter))}}, {}, {target});
    };
    EXPECT_THAT(call("put", 'a'), Succeeds());
    EXPECT_THAT(call("put", 'a'), Succeeds());
    EXPECT_THAT(call("put", 'b'), FailsWith(ErrorCode::kResourceExhausted));
    EXPECT_THAT(call("drop", 'a'), Succeeds());
    EXPECT_THAT(call("put", 'b'), Succeeds());
  }
  EXPECT_EQ(runtime.memory().in_use, 0);
}

// Its Plans pack 4 MB of weights, inside a branch if `nested`. For ones, "y" is all 1,024.
Session Wide(const Runtime& runtime, bool nested) {
  Graph product;
  const std::string x = nested ? "argument" : product.Input("x");
  product.Node("y", "MatMul", {x, Ones({1024, 1024})}, {{"transpose_b", true}});
  if (!nested) return product.Load({.runtime = runtime, .one_dnn = false});
  Graph g;
  const Attribute branch = g.Function("product", {x}, product, {"y"});
  const auto any = g.Op("Greater", {g.Op("Max", {g.Input("x"), Ints({0, 1})}), Scalar(0.0F)});
  g.Node("y", "If", {any, "x"}, {{"then_branch", branch}, {"else_branch", branch}});
  return g.Load({.runtime = runtime, .one_dnn = false});
}

void ExpectRuns(const Session& wide) {
  EXPECT_THAT(TryRun(wide, {{"x", Ones({8, 1024})}}, {"y"}), Is(Full({8, 1024}, 1024)));
}

TEST(MemoryLimit, DropsIdlePlansBeforeItRefuses) {
  for (const bool nested : {false, true}) {
    const Runtime unlimited({.threads = 1});
    const Session measured = Wide(unlimited, nested);
    ExpectRuns(measured);
    ASSERT_GT(unlimited.memory().in_use, 4 * kMegabyte);
    const Runtime runtime({.threads = 1, .memory_limit = unlimited.memory().peak * 5 / 4});
    const std::array sessions = {Wide(runtime, nested), Wide(runtime, nested)};
    for (int turn = 0; turn < 3; ++turn) ExpectRuns(sessions[turn % 2]);
  }
}

TEST(MemoryLimit, LetsAPlanThatFoundNoRoomBeMadeOnceThereIsSome) {
  const Runtime runtime({.threads = 1, .memory_limit = 8 * kMegabyte});
  const Callable wide = Wide(runtime, false).Prepare({{"x"}, {"y"}});
  std::vector<Session> others;
  for (int i = 0; i < 2; ++i)
    others.emplace_back(Recommender(10'000).Load({.runtime = runtime})).Run({}, {}, {"init"});
  const auto warm_up = [&] { wide.WarmUp({{8, 1024}}); };
  EXPECT_THAT(Try(warm_up), FailsWith(ErrorCode::kResourceExhausted));
  others.clear();
  EXPECT_THAT(Try(warm_up), Succeeds());
}

TEST(MemoryLimit, KeepsPlansForARequestThatCouldNeverFit) {
  const Runtime runtime({.threads = 1, .memory_limit = 8 * kMegabyte});
  const Session wide = Wide(runtime, false);
  ExpectRuns(wide);
  EXPECT_THAT(TryRun(Recommender(100'000).Load({.runtime = runtime}), {}, {}, {"init"}),
              FailsWith(ErrorCode::kResourceExhausted));
  EXPECT_GT(runtime.memory().in_use, 4 * kMegabyte);
}

TEST(MemoryLimit, DropsPlansWhileOthersRunThemAndSessionsComeAndGo) {
  const Runtime runtime({.threads = 2, .memory_limit = 2 * kMegabyte});
  const Session shared = Busy().Load({.runtime = runtime});
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int64_t rows = 100; rows < 1000; rows += 100) {
        EXPECT_THAT(
            RunBusy(rows % 300 == 0 ? Busy().Load({.runtime = runtime}) : shared, rows),
            ::testing::AnyOf(IsRightForBusy(rows), FailsWith(ErrorCode::kResourceExhausted)));
      }
    });
  }
  callers.clear();
  EXPECT_THAT(RunBusy(shared, 100), IsRightForBusy(100));
  EXPECT_LE(runtime.memory().peak, 2 * kMegabyte);
}

}  // namespace
}  // namespace runnel::testing

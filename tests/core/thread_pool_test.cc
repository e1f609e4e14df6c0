#include "core/thread_pool.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cfenv>
#include <functional>
#include <future>
#include <latch>
#include <limits>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/cpu.h"
#include "core/shelf.h"

namespace runnel::internal {
namespace {

// Sums 0 to 99 in chunks, each of which nests another loop.
int64_t NestedSum(ThreadPool& pool) {
  std::atomic<int64_t> sum = 0;
  pool.ForEachChunk(10, [&](int64_t tens, int) {
    pool.ForEachChunk(10, [&](int64_t ones, int) { sum += 10 * tens + ones; });
  });
  return sum;
}

class PoolOfSize : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Threads, PoolOfSize, ::testing::Values(1, 2, 4));

TEST_P(PoolOfSize, RunsEachChunkOnceAndNeverSharesALane) {
  ThreadPool pool({.threads = GetParam()});
  for (int count = 0; count < 200; ++count) {
    std::vector<int> runs(count);
    std::vector<int> by_lane(GetParam());  // Not atomic: sharing a lane is a data race.
    pool.ForEachChunk(count, [&](int64_t chunk, int lane) {
      ++runs[chunk];
      ++by_lane.at(lane);
    });
    ASSERT_EQ(std::ranges::count(runs, 1), count);
  }
}

TEST_P(PoolOfSize, ServesMoreCallersThanWorkers) {
  ThreadPool pool({.threads = GetParam()});
  std::vector<std::future<void>> callers(6);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      for (int i = 0; i < 200; ++i) ASSERT_EQ(NestedSum(pool), 4950);
    });
  }
}

TEST(ThreadPool, ServesMoreCallersAtOnceThanItsBoardHasRoomFor) {
  constexpr int kCallers = kPlaces + 6;
  ThreadPool pool({.threads = 2});
  std::latch all_inside(kCallers);
  std::atomic<int> chunks = 0;
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      pool.ForEachChunk(3, [&](int64_t chunk, int) {
        if (chunk == 0) all_inside.arrive_and_wait();
        ++chunks;
      });
    });
  }
  callers.clear();
  EXPECT_EQ(chunks, 3 * kCallers);
}

TEST_P(PoolOfSize, PassesAnExceptionToTheOwner) {
  ThreadPool pool({.threads = GetParam()});
  const auto fail = [](int64_t chunk, int) {
    if (chunk == 7) throw std::length_error("too long");
  };
  EXPECT_THROW(pool.ForEachChunk(8, fail), std::length_error);
  EXPECT_EQ(NestedSum(pool), 4950);
}

bool FlushesDenormals() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float half = least / 2;
  return std::bit_cast<uint32_t>(float{half}) == 0;
}

TEST(ThreadPool, WakesASleepingWorkerWithDenormalsFlushed) {
  ThreadPool pool({.threads = 2});
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::promise<bool> flushes;
  std::once_flag once;
  pool.ForEachChunk(2, [&, helped = flushes.get_future().share()](int64_t, int lane) {
    if (lane == 1) std::call_once(once, [&] { flushes.set_value(FlushesDenormals()); });
    if (lane == 0) {
      EXPECT_TRUE(helped.get());
    }
  });
}

TEST(FlushDenormals, RestoresTheCallersMode) {
  std::fesetround(FE_UPWARD);
  {
    const FlushDenormals flush;
    EXPECT_TRUE(FlushesDenormals());
  }
  EXPECT_FALSE(FlushesDenormals());
  const volatile float tiny = 1e-20F;
  EXPECT_GT(1 + tiny, 1);
  std::fesetround(FE_TONEAREST);
}

class InlineHost : public HostPool {
  void Schedule(std::function<void()> task) override { task(); }
};

class LateHost : public HostPool {
 public:
  void Schedule(std::function<void()> task) override { tasks.push_back(std::move(task)); }
  std::vector<std::function<void()>> tasks;
};

TEST(ThreadPool, WorksOnAHostThatRunsTasksInline) {
  ThreadPool pool({.threads = 3, .host = std::make_shared<InlineHost>()});
  EXPECT_FALSE(pool.has_workers());
  EXPECT_EQ(NestedSum(pool), 4950);
}

// Another Run's graph task, which would wait for a lock that the owner of some chunks holds.
class CountedTask final : public Work {
 public:
  CountedTask() : Work(kTasks) {}
  void Help() noexcept override { ++runs; }

  std::atomic<int> runs = 0;
};

// Queues its first task, and hands every later one to `run`.
class FullHost : public HostPool {
 public:
  void Schedule(std::function<void()> task) override {
    if (queued) return run(task);
    queued = std::move(task);
  }

  std::function<void()> queued;
  std::function<void(const std::function<void()>&)> run;
};

TEST(ThreadPool, StartsNoOtherTaskWhileTheOwnerOfChunksWaitsForTheHost) {
  const auto host = std::make_shared<FullHost>();
  const std::vector<decltype(host->run)> policies = {
      [](const auto& task) { task(); },
      [&queued = host->queued](const auto& /*task*/) { queued(); },
      [](const auto& task) { std::thread(task).join(); },
  };
  for (const auto& policy : policies) {
    host->queued = nullptr;
    host->run = policy;
    ThreadPool pool({.threads = 2, .host = host});
    CountedTask other;
    pool.Offer(other, 1);
    EXPECT_EQ(NestedSum(pool), 4950);
    EXPECT_EQ(other.runs, 0);
    host->queued();
    EXPECT_EQ(other.runs, 1);
    pool.Withdraw(other);
  }
}

TEST(ThreadPool, WorksOnAHostThatRunsTasksAfterThePoolIsGone) {
  const auto host = std::make_shared<LateHost>();
  {
    ThreadPool pool({.threads = 3, .host = host});
    EXPECT_EQ(NestedSum(pool), 4950);
  }
  EXPECT_EQ(host->tasks.size(), 2);
  for (const auto& task : host->tasks) task();
}

}  // namespace
}  // namespace runnel::internal

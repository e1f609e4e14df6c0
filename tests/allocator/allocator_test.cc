#include <gmock/gmock.h>

#include <atomic>
#include <cstring>
#include <future>
#include <random>
#include <thread>
#include <vector>

#include "allocator/block_pool.h"
#include "allocator/offset_planner.h"
#include "allocator/reclaimer.h"
#include "core/value.h"

namespace runnel::internal {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMegabyte = 1 << 20;

void Touch(BlockPool& blocks, size_t bytes) {
  void* block = *blocks.Allocate(bytes);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % kAlignment, 0);
  std::memset(block, 1, bytes);
  blocks.Free(block, bytes);
}

void AwaitEmptyCache(BlockPool& blocks) {
  while (blocks.stats().cached > 0) std::this_thread::sleep_for(1ms);
}

TEST(BlockPool, ReusesAFreedBlockAtOnce) {
  BlockPool blocks;
  void* first = *blocks.Allocate(1000);
  blocks.Free(first, 1000);
  EXPECT_EQ(*blocks.Allocate(1024), first);
  blocks.Free(first, 1024);
}

// The alarm is what queues the reclaimer's job.
TEST(BlockPool, SoundsItsAlarmOnceThoughManyThreadsFreeTogether) {
  const auto pool = std::make_shared<BlockPool>();
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> alarms = 0;
    pool->Trim();
    pool->ArmAlarm([&] { ++alarms; });
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] { pool->Free(*pool->Allocate(1000), 1000); });
    threads.clear();
    ASSERT_EQ(alarms, 1);
  }
}

TEST(BlockPool, WastesAtMostAQuarter) {
  BlockPool blocks;
  for (size_t bytes = 256; bytes < 8 * kMegabyte; bytes += bytes / 7) {
    Touch(blocks, bytes);
    EXPECT_THAT(blocks.Trim(),
                ::testing::AllOf(::testing::Ge(bytes), ::testing::Le(bytes + bytes / 4)));
  }
}

TEST(BlockPool, TrimsOnlyWhatWasIdleAtTheCutoff) {
  BlockPool blocks;
  Touch(blocks, kMegabyte);
  const Clock::time_point cutoff = Clock::now();
  Touch(blocks, 2 * kMegabyte);
  EXPECT_EQ(blocks.Trim(cutoff), kMegabyte);
  EXPECT_THAT(blocks.stats(), ::testing::FieldsAre(0, 2 * kMegabyte, 3 * kMegabyte, kMegabyte));
}

TEST(BlockPool, TrimsAtTheLimitAndThenRefuses) {
  BlockPool blocks(4 * kMegabyte);
  Touch(blocks, 3 * kMegabyte);
  void* held = *blocks.Allocate(2 * kMegabyte);
  EXPECT_TRUE(absl::IsResourceExhausted(blocks.Allocate(3 * kMegabyte).status()));
  blocks.Free(held, 2 * kMegabyte);
  EXPECT_LE(blocks.stats().peak, 4 * kMegabyte);
}

TEST(BlockPool, NeverRefusesWhatFitsWhileOtherThreadsTrim) {
  constexpr int kThreads = 4;
  constexpr size_t kLargest = 16 << 10;
  BlockPool blocks(kThreads * kLargest);
  std::atomic<int> refusals = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t i = 0; i < 50'000; ++i) {
        const size_t bytes = kLargest - i % 8 * 1024;  // Several classes, so the cache fills up.
        const absl::StatusOr<void*> block = blocks.Allocate(bytes);
        if (block.ok()) {
          blocks.Free(*block, bytes);
        } else {
          ++refusals;
        }
      }
    });
  }
  threads.clear();
  EXPECT_EQ(refusals, 0);
}

TEST(BlockPool, LivesAsLongAsATensorFromIt) {
  auto blocks = std::make_shared<BlockPool>();
  const std::weak_ptr<BlockPool> watcher = blocks;
  Value value = *Value::Zeros(DType::kFloat32, {1000}, blocks.get());
  blocks->Close();
  blocks.reset();
  EXPECT_FALSE(watcher.expired());
  value.Reset();
  EXPECT_TRUE(watcher.expired());
}

class ThreadNoter final : public Observer {
 public:
  void Note(std::string_view, Clock::time_point, Clock::time_point) override {
    thread.set_value(std::this_thread::get_id());
  }
  std::promise<std::thread::id> thread;
};

TEST(Reclaimer, TrimsOnAWorkerWithNoFurtherCall) {
  BlockPool blocks;
  ThreadPool threads({.threads = 2});
  const auto noter = std::make_shared<ThreadNoter>();
  Reclaimer reclaimer(blocks, threads, Reclaim::kBackground, 5ms);
  reclaimer.Observe(noter);
  Touch(blocks, kMegabyte);
  EXPECT_NE(noter->thread.get_future().get(), std::this_thread::get_id());
  EXPECT_EQ(blocks.stats().cached, 0);
}

TEST(Reclaimer, TrimsAfterARunIfThereIsNoWorker) {
  BlockPool blocks;
  ThreadPool threads({.threads = 1});
  Reclaimer reclaimer(blocks, threads, Reclaim::kBackground, 0ms);
  Touch(blocks, kMegabyte);
  EXPECT_EQ(blocks.stats().cached, kMegabyte);
  reclaimer.AfterRun();
  EXPECT_EQ(blocks.stats().cached, 0);
}

TEST(Reclaimer, KeepsEverythingWhenOff) {
  BlockPool blocks;
  ThreadPool threads({.threads = 2});
  Reclaimer reclaimer(blocks, threads, Reclaim::kOff, 0ms);
  Touch(blocks, kMegabyte);
  reclaimer.AfterRun();
  EXPECT_EQ(blocks.stats().cached, kMegabyte);
}

TEST(Reclaimer, CanBeDestroyedWhileItsJobIsQueuedOrRunning) {
  ThreadPool threads({.threads = 2});
  for (int i = 0; i < 100; ++i) {
    BlockPool blocks;
    {
      const Reclaimer reclaimer(blocks, threads, Reclaim::kBackground, i % 2 == 0 ? 0s : 3600s);
      Touch(blocks, 50'000);
      std::this_thread::sleep_for(i * 5us);
    }
    ASSERT_EQ(blocks.stats().cached, 0);
  }
}

TEST(Reclaimer, RunsBesideMoreCallersThanWorkers) {
  BlockPool blocks;
  ThreadPool threads({.threads = 3});
  Reclaimer reclaimer(blocks, threads, Reclaim::kBackground, 0ms);
  std::vector<std::future<void>> callers(6);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      for (size_t i = 1; i <= 300; ++i) {
        Touch(blocks, i * 300);
        reclaimer.AfterRun();
      }
    });
  }
  callers.clear();
  AwaitEmptyCache(blocks);
  EXPECT_EQ(blocks.stats().in_use, 0);
}

TEST(PlanOffsets, ReusesTheMemoryOfAChain) {
  std::vector<Lifetime> chain(5000);
  for (int step = 0; step < std::ssize(chain); ++step) chain[step] = {640, step, step + 1};
  EXPECT_LE(PlanOffsets(chain), 4 * 640);
}

TEST(PlanOffsets, NeverOverlapsLiveBuffers) {
  std::mt19937 random(1);
  std::vector<Lifetime> buffers(1500);
  for (Lifetime& buffer : buffers) {
    buffer.bytes = static_cast<int64_t>(random() % 5000);
    buffer.first = static_cast<int>(random() % 300);
    buffer.last = buffer.first + static_cast<int>(random() % 20);
  }
  const int64_t size = PlanOffsets(buffers);
  for (const Lifetime& a : buffers) {
    ASSERT_EQ(a.offset % kAlignment, 0);
    ASSERT_LE(a.offset + a.bytes, size);
    for (const Lifetime* b = buffers.data(); b < &a; ++b) {
      const bool together = a.first <= b->last && b->first <= a.last;
      if (!together) continue;
      ASSERT_TRUE(a.offset + a.bytes <= b->offset || b->offset + b->bytes <= a.offset);
    }
  }
}

}  // namespace
}  // namespace runnel::internal

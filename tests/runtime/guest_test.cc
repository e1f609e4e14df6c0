// Memory and threads, as a host sees them.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <future>
#include <latch>
#include <numeric>
#include <thread>

#include "runnel/host_pool.h"
#include "runtime/boundary.h"
#include "runtime/session_state.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;

// Runnel's workers in this process, as their folders under /proc.
std::vector<std::filesystem::path> Workers() {
  std::vector<std::filesystem::path> workers;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (Contents(task.path() / "comm").starts_with("runnel/")) workers.push_back(task);
  }
  return workers;
}

TEST(Threads, AreNamedAndPinned) {
  const int cpu = sched_getcpu();
  // The second is past the end of a cpu_set_t, and of any machine.
  const Runtime runtime({.threads = 3, .cpus = {cpu, 20'000}});
  const auto pinned = [&](const std::filesystem::path& worker) {
    return Contents(worker / "status").find("Cpus_allowed_list:\t" + std::to_string(cpu) + "\n") !=
           std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(Workers(), pinned), 2);
}

TEST(Threads, DefaultToTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    EXPECT_EQ(Runtime().threads(), 1);
  }).join();
}

TEST(Threads, DefaultToAnAffinityMaskOfAnyWidth) {
  const int usable = Runtime().threads();
  if (usable == 1) GTEST_SKIP() << "one thread is also what a mask that cannot be read gives";
  std::thread([usable] {
    // For this thread, a kernel with room for 8,192 CPUs: it refuses a mask of fewer bits.
    sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_getaffinity, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 8192 / 8, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog filter = {std::size(code), code};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    EXPECT_EQ(Runtime().threads(), usable);
  }).join();
}

// How often each worker has gone to sleep, once all are asleep.
std::vector<std::string> Naps() {
  std::vector<std::string> naps;
  for (const std::filesystem::path& worker : Workers()) {
    std::string status;
    while ((status = Contents(worker / "status")).find("State:\tS") == std::string::npos)
      std::this_thread::sleep_for(1ms);
    const size_t line = status.find("voluntary_ctxt_switches");
    naps.push_back(status.substr(line, status.find('\n', line) - line));
  }
  return naps;
}

TEST(Workers, AreWokenOnlyAsManyAsAreWanted) {
  internal::ThreadPool pool({.threads = 64});
  for (const int chunks : {2, 8, 64}) {
    std::vector<std::string> before = Naps();
    for (auto again = Naps(); again != before; again = Naps()) before = again;
    std::latch together(chunks);
    pool.ForEachChunk(chunks, [&](int64_t, int) { together.arrive_and_wait(); });
    const std::vector<std::string> after = Naps();
    ASSERT_EQ(after.size(), before.size());
    EXPECT_EQ(std::inner_product(after.begin(), after.end(), before.begin(), 0, std::plus(),
                                 std::not_equal_to()),
              chunks - 1);
  }
}

// Keeps every task until it is asked to run them.
class SaturatedPool : public HostPool {
 public:
  void Schedule(std::function<void()> task) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  size_t RunAll() {
    for (const auto& task : tasks_) task();
    return tasks_.size();
  }

 private:
  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
};

TEST(HostPool, ThatIsSaturatedStillLeavesMemoryBounded) {
  const auto pool = std::make_shared<SaturatedPool>();
  {
    const Runtime runtime({.threads = 4, .pool = pool, .idle_time = 0ms});
    const Session session = Busy().Load({.runtime = runtime});
    ASSERT_THAT(RunBusy(session, 600), IsRightForBusy(600));
    const size_t largest = runtime.memory().peak;
    for (int64_t rows = 590; rows > 0; rows -= 37)
      ASSERT_THAT(RunBusy(session, rows), IsRightForBusy(rows));
    EXPECT_LT(runtime.memory().peak, 2 * largest);
    EXPECT_GT(runtime.memory().returned, largest);
  }
  EXPECT_GT(pool->RunAll(), 0);
}

// Every worker is inside a Run that does not end, so callers have to trim.
TEST(Workers, ThatAreAllBusyStillLeaveMemoryBounded) {
  std::latch inside(2);
  std::latch release(1);
  const CustomOp wait{"Wait", "x: float32 -> y: float32", [&](OpSetup& op) {
                        op.Output(0, op.shape(0));
                        return [&](auto, auto) {
                          inside.count_down();
                          release.wait();
                        };
                      }};
  Graph g;
  g.Node("y", "AddV2", {g.Op("Wait", {g.Input("x")}), g.Op("Wait", {g.Op("Neg", {"x"})})});
  const Runtime runtime({.threads = 2, .idle_time = 1ms});
  const std::jthread stuck(
      [&] { g.Load({.runtime = runtime, .custom_ops = {wait}}).Run({{"x", Ones({1 << 18})}}); });
  inside.wait();
  const Session session = Busy().Load({.runtime = runtime});
  EXPECT_THAT(RunBusy(session, 2000), IsRightForBusy(2000));
  while (runtime.memory().cached > 100'000) RunBusy(session, 1);
  release.count_down();
}

class OnPool : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Guest, OnPool, ::testing::Values(1, 2, 4));

TEST_P(OnPool, ASessionCanGoWhileItsReclaimJobIsQueued) {
  for (const auto idle : {0ms, 1ms, 10'000ms}) {
    const Outcome kept =
        RunBusy(Busy().Load({.runtime = Runtime({.threads = GetParam(), .idle_time = idle})}), 200);
    EXPECT_THAT(kept, IsRightForBusy(200));
  }
}

TEST_P(OnPool, ManyRunsCanEndTogether) {
  constexpr int kCallers = 8;
  const Runtime runtime({.threads = GetParam(), .idle_time = 0ms});
  const Session session = Busy().Load({.runtime = runtime});
  std::latch start(kCallers);
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      start.arrive_and_wait();
      for (int i = 0; i < 10; ++i) EXPECT_THAT(RunBusy(session, 40), IsRightForBusy(40));
    });
  }
  callers.clear();
  EXPECT_GT(runtime.memory().returned, 0);
}

// Runs each task on a new thread, which keeps `owner` until the task is done.
class OwningPool : public HostPool {
 public:
  void Schedule(std::function<void()> task) override {
    const std::lock_guard lock(mutex);
    threads.emplace_back([task, gate = gate, kept = owner]() mutable {
      task();
      gate.wait();
      kept.reset();
    });
  }

  std::mutex mutex;
  std::optional<Session> owner;
  std::shared_future<void> gate;
  std::vector<std::jthread> threads;
};

TEST(HostPool, MayReleaseTheLastOwnerOnItsOwnThread) {
  const auto pool = std::make_shared<OwningPool>();
  std::promise<void> released;
  pool->gate = released.get_future();
  pool->owner = Busy().Load({.runtime = Runtime({.threads = 2, .pool = pool})});
  EXPECT_THAT(RunBusy(*pool->owner, 600), IsRightForBusy(600));
  pool->owner.reset();
  EXPECT_GT(pool.use_count(), 1);
  released.set_value();
  pool->threads.clear();
  EXPECT_EQ(pool.use_count(), 1);
}

class FailingAllocator final : public internal::Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    if (countdown-- == 0) return internal::PastLimit("no memory, on purpose");
    ++live;
    return ::operator new(bytes, std::align_val_t{internal::kAlignment});
  }
  void Free(void* block, size_t /*bytes*/) override {
    --live;
    ::operator delete(block, std::align_val_t{internal::kAlignment});
  }

  std::atomic<int> countdown = -1;
  std::atomic<int> live = 0;
};

TEST_P(OnPool, AnyFailedAllocationIsAnErrorThatLeavesNothingBehind) {
  for (const bool first_run : {false, true}) {
    int failures = 0;
    for (bool reached = true; reached;) {
      const auto allocator = std::make_shared<FailingAllocator>();
      {
        const Session session = Busy().Load({.threads = GetParam()});
        internal::SessionAccess::Get(session)->environment().allocator = allocator.get();
        if (!first_run) RunBusy(session, 100);
        allocator->countdown = failures;
        const Outcome outcome = RunBusy(session, 100);
        reached = allocator->countdown.exchange(-1) < 0;
        if (reached) ++failures;
        // Planning that fails is tried again by the step, within the same Run.
        if (!reached || (first_run && !outcome.error)) {
          ASSERT_THAT(outcome, IsRightForBusy(100));
        } else {
          ASSERT_THAT(outcome, FailsWith(ErrorCode::kResourceExhausted)) << failures;
        }
        ASSERT_THAT(RunBusy(session, 100), IsRightForBusy(100));
      }
      ASSERT_EQ(allocator->live, 0);
    }
    EXPECT_GE(failures, 3);
  }
}

TEST(DataDependentShapes, NeedNoNewMemoryFromTheSecondRunOn) {
  const Session session = Busy().Load();
  RunBusy(session, 500);
  const size_t peak = session.runtime().memory().peak;
  for (int i = 0; i < 5; ++i) ASSERT_THAT(RunBusy(session, 500), IsRightForBusy(500));
  EXPECT_EQ(session.runtime().memory().peak, peak);
  session.runtime().Trim();
  EXPECT_EQ(session.runtime().memory().cached, 0);
}

}  // namespace
}  // namespace runnel::testing

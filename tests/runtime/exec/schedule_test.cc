#include "runtime/exec/schedule.h"

#include <gmock/gmock.h>

#include <latch>
#include <random>

#include "allocator/block_pool.h"
#include "runtime/exec/buffers.h"
#include "runtime/exec/frame.h"

namespace runnel::internal {
namespace {

constexpr double kMillisecond = 1e6;

TEST(Schedule, KeepsCheapJobsOnTheCaller) {
  const std::vector<Job> jobs(100, {.nanoseconds = 100});
  EXPECT_THAT(Schedule(jobs, 4).tasks(), ::testing::IsEmpty());
}

TEST(Schedule, DoesNotForkJobsThatUseAllThreadsAlready) {
  const std::vector<Job> jobs(8, {.nanoseconds = kMillisecond, .splits = true});
  EXPECT_THAT(Schedule(jobs, 4).tasks(), ::testing::IsEmpty());
}

TEST(Schedule, MakesOneTaskOfEachBranch) {
  const std::vector<Job> jobs = {{{}, kMillisecond},
                                 {{0}, kMillisecond},
                                 {{}, kMillisecond},
                                 {{2}, kMillisecond},
                                 {{1, 3}, 1}};
  EXPECT_THAT(Schedule(jobs, 2).tasks(), ::testing::SizeIs(3));
}

// For each pair of jobs, whether the task graph makes the first end before the second starts.
std::vector<std::vector<bool>> Precedence(const Schedule& schedule) {
  const std::vector<int>& order = schedule.order();
  std::vector before(order.size(), std::vector<bool>(order.size()));
  const auto link = [&](int from, int to) {
    before[from][to] = true;
    for (std::vector<bool>& row : before) row[to] = row[to] || row[from];
  };
  for (const Task& task : schedule.tasks()) {
    for (int i = task.begin + 1; i < task.end; ++i) link(order[i - 1], order[i]);
    for (const int next : task.successors)
      link(order[task.end - 1], order[schedule.tasks()[next].begin]);
  }
  return before;
}

TEST(Schedule, OrdersDependenciesAndSharesMemoryOnlyBetweenOrderedJobs) {
  constexpr int kJobs = 60;
  for (int seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<Job> jobs(kJobs);
    std::vector<Buffer> buffers(kJobs);
    for (int i = 0; i < kJobs; ++i) {
      jobs[i].nanoseconds = kMillisecond * static_cast<double>(1 + random() % 3);
      buffers[i] = {.bytes = 64, .produced = true, .users = {i}};
      for (int before = 0; before < i; ++before) {
        if (random() % 20 != 0) continue;
        jobs[i].after.push_back(before);
        buffers[before].users.push_back(i);
        if (random() % 2 == 0) buffers[i].may_overwrite.push_back(before);
      }
    }
    const Schedule schedule(jobs, 2 + seed % 3);
    ASSERT_GT(schedule.lanes(), 1);
    PlaceBuffers(buffers, schedule);
    const auto before = Precedence(schedule);
    for (int i = 0; i < kJobs; ++i) {
      for (const int needed : jobs[i].after) ASSERT_TRUE(before[needed][i]);
      for (int earlier = 0; earlier < i; ++earlier) {
        if (buffers[earlier].offset != buffers[i].offset) continue;
        const bool allowed = std::ranges::count(buffers[i].may_overwrite, earlier) > 0;
        for (const int user : buffers[earlier].users)
          ASSERT_TRUE(before[user][i] || (user == i && allowed)) << seed;
      }
    }
  }
}

struct Meeting {
  static constexpr std::string_view kAttrType = "Meeting";

  mutable std::latch latch{2};
};

// An op that ends only once another instance of it has started.
absl::StatusOr<Kernel> Meet(OpBuilder& op) {
  op.Output(0, {});
  op.Cost(kMillisecond);
  return [meeting = op.attr("meeting").As<Meeting>()](const Call& call) {
    meeting->latch.arrive_and_wait();
    *call.out<float>(0) = *call.in<float>(0) + 1;
  };
}

TEST(TaskRunner, RunsIndependentBranchesAtOnce) {
  const Op meet({"Meet", "x: float32 -> y: float32; meeting: native(Meeting)", Meet});
  const Attrs attrs = {{"meeting", Attr::Native(std::make_shared<Meeting>())}};
  Graph graph;
  const Port x = graph.AddInput({DType::kFloat32});
  for (int branch = 0; branch < 2; ++branch)
    graph.outputs.push_back((*graph.Add(meet, {x}, attrs, {}))->output());

  ThreadPool pool({.threads = 2});
  const auto blocks = std::make_shared<BlockPool>();
  Environment environment{.pool = &pool, .allocator = blocks.get(), .optimize = false};
  const Value input = Value::Scalar(1.0F);
  const auto plan = *Plan::Build(graph, std::vector{TypeOf(input)}, {}, environment);
  const Frame::Lease frame = *Frame::Acquire(*plan);
  frame->input(0) = input;
  RunContext context;
  ASSERT_TRUE(frame->Run(context).ok());
  EXPECT_EQ(*frame->output(0).data<float>() + *frame->output(1).data<float>(), 4);
}

}  // namespace
}  // namespace runnel::internal

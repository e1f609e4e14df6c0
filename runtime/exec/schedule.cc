#include "runtime/exec/schedule.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace runnel::internal {
namespace {

// Passing a task to another thread, with the cache misses that follow.
constexpr double kHandOffNanoseconds = 4'000;

// Costs are rough, and a worker may have to be woken, so forking has to promise a clear gain.
constexpr double kMinSpeedUp = 1.25;
constexpr double kMinGainNanoseconds = 40'000;

// More lanes than threads let the pool even out what the estimates got wrong.
constexpr int kLanesPerThread = 4;
constexpr int kMaxLanes = 32;

double Duration(const Job& job, int threads) {
  if (!job.splits) return job.nanoseconds;
  return std::min(job.nanoseconds, job.nanoseconds / threads + kHandOffNanoseconds);
}

}  // namespace

Schedule::Schedule(std::span<const Job> jobs, int threads) : lane_(jobs.size()) {
  if (threads > 1 && Deal(jobs, threads)) {
    CutTasks(jobs, FindWaits(jobs));
    return;
  }
  lanes_ = 1;
  std::ranges::fill(lane_, 0);
  order_.resize(jobs.size());
  std::iota(order_.begin(), order_.end(), 0);
}

// List scheduling: each job goes to the lane where it could start first.
bool Schedule::Deal(std::span<const Job> jobs, int threads) {
  const int max_lanes = std::min(kLanesPerThread * threads, kMaxLanes);
  std::vector<double> free_at(max_lanes, kHandOffNanoseconds);
  free_at[0] = 0;
  std::vector<double> ends(jobs.size());
  std::vector<double> inputs_at(max_lanes);
  double in_a_row = 0;
  double work = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    std::ranges::fill(inputs_at, -kHandOffNanoseconds);
    for (const int before : jobs[i].after) {
      inputs_at[lane_[before]] = std::max(inputs_at[lane_[before]], ends[before]);
    }
    const auto start_on = [&](int lane) {
      double start = free_at[lane];
      for (int other = 0; other < lanes_; ++other) {
        if (other != lane) start = std::max(start, inputs_at[other] + kHandOffNanoseconds);
      }
      return start;
    };
    const int home = static_cast<int>(std::ranges::max_element(inputs_at) - inputs_at.begin());
    int best = home;
    double start = start_on(home);
    for (int lane = 0; lane < std::min(lanes_ + 1, max_lanes); ++lane) {
      if (const double there = start_on(lane) + kHandOffNanoseconds; there < start) {
        start = there;
        best = lane;
      }
    }
    lane_[i] = best;
    lanes_ = std::max(lanes_, best + 1);
    free_at[best] = ends[i] = start + Duration(jobs[i], threads);
    in_a_row += Duration(jobs[i], threads);
    work += jobs[i].nanoseconds + (best != home ? 2 * kHandOffNanoseconds : 0);
  }
  const double forked = std::max(std::ranges::max(free_at), work / threads);
  return lanes_ > 1 && in_a_row > kMinSpeedUp * forked && in_a_row - forked > kMinGainNanoseconds;
}

// For each job, those on other lanes that it must wait for and that no earlier wait covers.
std::vector<std::vector<int>> Schedule::FindWaits(std::span<const Job> jobs) {
  std::vector<std::vector<int>> waits(jobs.size());
  members_.resize(lanes_);
  seen_.assign(jobs.size() * lanes_, -1);
  for (int job = 0; job < std::ssize(jobs); ++job) {
    const auto absorb = [&](int before) {
      for (int lane = 0; lane < lanes_; ++lane) {
        int& seen = seen_[job * lanes_ + lane];
        seen = std::max(seen, seen_[before * lanes_ + lane]);
      }
    };
    std::vector<int>& members = members_[lane_[job]];
    if (!members.empty()) absorb(members.back());
    members.push_back(job);
    std::vector<int> after = jobs[job].after;
    std::ranges::sort(after, std::greater());
    for (const int before : after) {
      if (Ordered(before, job)) continue;
      waits[job].push_back(before);
      absorb(before);
    }
    seen_[job * lanes_ + lane_[job]] = job;
  }
  return waits;
}

void Schedule::CutTasks(std::span<const Job> jobs, const std::vector<std::vector<int>>& waits) {
  std::vector<bool> awaited(jobs.size());
  for (const std::vector<int>& list : waits) {
    for (const int before : list) awaited[before] = true;
  }
  std::vector<int> task_of(jobs.size());
  std::vector<std::vector<int>> contents;
  std::vector<int> previous(lanes_, -1);
  for (int job = 0; job < std::ssize(jobs); ++job) {
    const int before = std::exchange(previous[lane_[job]], job);
    if (before >= 0 && !awaited[before] && waits[job].empty()) {
      contents[task_of[job] = task_of[before]].push_back(job);
      continue;
    }
    const int task = task_of[job] = static_cast<int>(contents.size());
    contents.push_back({job});
    tasks_.push_back({.predecessors = static_cast<int>(waits[job].size()) + (before >= 0 ? 1 : 0)});
    if (before >= 0) tasks_[task_of[before]].successors.push_back(task);
    for (const int other : waits[job]) tasks_[task_of[other]].successors.push_back(task);
  }
  for (size_t task = 0; task < tasks_.size(); ++task) {
    tasks_[task].begin = static_cast<int>(order_.size());
    order_.insert(order_.end(), contents[task].begin(), contents[task].end());
    tasks_[task].end = static_cast<int>(order_.size());
  }
  std::vector<double> to_go(tasks_.size());
  for (size_t task = tasks_.size(); task-- > 0;) {
    std::vector<int>& successors = tasks_[task].successors;
    std::ranges::sort(successors, std::greater(), [&](int next) { return to_go[next]; });
    if (!successors.empty()) to_go[task] = to_go[successors[0]];
    for (const int job : contents[task]) to_go[task] += jobs[job].nanoseconds;
  }
}

int Schedule::Horizon(int job) const {
  int horizon = job;
  for (const std::vector<int>& members : members_) {
    const auto first_after =
        std::ranges::partition_point(members, [&](int other) { return !Ordered(job, other); });
    if (first_after != members.begin()) horizon = std::max(horizon, first_after[-1]);
  }
  return horizon;
}

}  // namespace runnel::internal

#include <algorithm>
#include <chrono>
#include <future>
#include <iostream>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/process_memory.h"
#include "runnel/batcher.h"
#include "tensor_io/elements.h"
#include "tensor_io/json.h"

namespace runnel::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double SecondsSince(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

// The latencies of one caller's Runs.
struct Timings {
  // A fair sample stands for the rest, which would otherwise show in the memory being measured.
  static constexpr int64_t kMaxSamples = 1 << 16;

  void Add(float microseconds) {
    if (++runs <= kMaxSamples) return samples.push_back(microseconds);
    const int64_t slot = std::uniform_int_distribution<int64_t>(0, runs - 1)(random);
    if (slot < kMaxSamples) samples[slot] = microseconds;
  }

  int64_t runs = 0;
  std::vector<float> samples;
  std::minstd_rand random;
};

// Runs for `seconds`, and at least `min_runs` times.
template <class CallableOrBatcher>
Timings TimeRuns(const CallableOrBatcher& call, const Job& job, const RunOptions& options,
                 double seconds, int64_t min_runs) {
  Timings timings;
  std::vector<Tensor> outputs;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point end = start; timings.runs < min_runs || end - start < Seconds(seconds);) {
    const Clock::time_point begin = Clock::now();
    call.Run(job.inputs(), outputs, options);
    end = Clock::now();
    timings.Add(std::chrono::duration<float, std::micro>(end - begin).count());
  }
  return timings;
}

// The timings of all callers together, with the samples sorted. This thread is the first caller.
template <class CallableOrBatcher>
Timings TimeCallers(const CallableOrBatcher& call, Job& job, const Flags& flags) {
  const RunOptions options = job.Recording();
  const auto time = [&] { return TimeRuns(call, job, options, flags.seconds, flags.steps); };
  std::vector<std::future<Timings>> others;
  for (int i = 1; i < flags.callers; ++i) others.push_back(std::async(std::launch::async, time));
  Timings all = time();
  for (std::future<Timings>& other : others) {
    const Timings timings = other.get();
    all.runs += timings.runs;
    all.samples.insert(all.samples.end(), timings.samples.begin(), timings.samples.end());
  }
  std::ranges::sort(all.samples);
  return all;
}

// The arithmetic of one Run's convolutions and matrix products, as the model states it.
double CountFlops(const Callable& call, const Job& job) {
  Profile profile;
  std::vector<Tensor> outputs;
  call.Run(job.inputs(), outputs, {.profile = &profile});
  double flops = 0;
  for (const StepProfile& step : profile.Steps()) flops += step.flops;
  return flops;
}

void WarmUp(const Callable& call, const Job& job) {
  std::vector<std::vector<int64_t>> shapes;
  shapes.reserve(job.inputs().size());
  for (const Tensor& input : job.inputs())
    shapes.emplace_back(input.shape().begin(), input.shape().end());
  call.WarmUp(shapes, job.options());
}

std::optional<Batcher> BatcherFor(const Callable& call, const Flags& flags) {
  if (flags.batch_rows == 0) return std::nullopt;
  const auto wait = std::chrono::round<std::chrono::nanoseconds>(Seconds(flags.batch_seconds));
  return Batcher(call, {.max_rows = flags.batch_rows, .max_wait = wait});
}

struct Figure {
  std::string_view key;
  std::string_view label;
  double value;
  int decimals;
  std::string_view unit = {};
};

void Report(const Session::Feeds& invented, const std::vector<Figure>& figures, bool json) {
  std::vector<std::string> lines;
  for (const auto& [name, tensor] : invented) {
    lines.push_back(json ? absl::StrCat(io::JsonString(name), ": ", io::ShapeText(tensor.shape()))
                         : absl::StrCat("made up ", Printable(name), ": ", io::TypeText(tensor)));
  }
  if (json) lines = {absl::StrCat("\"made_up\": {", absl::StrJoin(lines, ", "), "}")};
  for (const auto& [key, label, value, decimals, unit] : figures) {
    lines.push_back(json ? absl::StrFormat("\"%s\": %.*f", key, decimals, value)
                         : absl::StrFormat("%-20s %12.*f%s", label, decimals, value, unit));
  }
  std::cout << (json ? "{" + absl::StrJoin(lines, ", ") + "}" : absl::StrJoin(lines, "\n")) << '\n';
}

}  // namespace

void Bench(const Flags& flags) {
  constexpr double kWarmUpShare = 0.1;
  Clock::time_point start = Clock::now();
  const Session session = LoadSession(flags);
  const double load = SecondsSince(start);

  Job job(flags, session);  // Reading the feeds is not timed.
  const Session::Feeds invented = job.InventFeeds();
  start = Clock::now();
  const Callable call = job.Prepare();
  const std::optional<Batcher> batcher = BatcherFor(call, flags);
  if (flags.warm_up) WarmUp(call, job);
  const double preparing = SecondsSince(start);
  std::vector<Tensor> outputs;
  call.Run(job.inputs(), outputs, job.options());
  const double first = SecondsSince(start);

  TimeRuns(call, job, job.options(), kWarmUpShare * flags.seconds, 0);
  start = Clock::now();
  const Timings timings =
      batcher ? TimeCallers(*batcher, job, flags) : TimeCallers(call, job, flags);
  const auto runs = static_cast<double>(timings.runs);
  const auto percentile = [&](size_t p) {
    return timings.samples[timings.samples.size() * p / 100];
  };

  std::vector<Figure> figures = {
      {"p50_us", "median", percentile(50), 3, " us"},
      {"p99_us", "99th percentile", percentile(99), 3, " us"},
      {"runs_per_second", "throughput", runs / SecondsSince(start), 1, " runs/s"},
      {"runs", "runs", runs, 0},
      {"callers", "callers", static_cast<double>(flags.callers), 0},
      {"threads", "threads", static_cast<double>(session.runtime().threads()), 0},
      {"load_ms", "load", load * 1e3, 2, " ms"},
      {"first_us", "first run", (first - preparing) * 1e6, 3, " us"},
      {"load_and_first_ms", "load and first run", (load + first) * 1e3, 2, " ms"},
      {"peak_rss_mb", "peak memory", ProcessMegabytes("VmHWM:"), 1, " MB"}};
  if (batcher) {
    const auto batches = static_cast<double>(batcher->stats().runs);
    figures.push_back({"requests_per_batch", "requests in a batch", runs / batches, 2});
  }
  if (flags.json) figures.push_back({"flops", "", CountFlops(call, job), 0});
  if (flags.idle_seconds > 0) {
    std::this_thread::sleep_for(Seconds(flags.idle_seconds));
    figures.push_back({"idle_rss_mb", "memory when idle", ProcessMegabytes("VmRSS:"), 1, " MB"});
  }
  Report(invented, figures, flags.json);
  job.Finish(outputs);
}

}  // namespace runnel::cli

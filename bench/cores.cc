// Counts how the work of a model would be shared among more threads than the machine has:
//
//   cores MODEL...
//
// Each is planned for that many, and run on zeros by the caller alone. An unknown size is 1.

#include <algorithm>
#include <iostream>
#include <numeric>
#include <span>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/observer.h"
#include "runnel/runnel.h"

namespace runnel::internal {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

class NoHelp final : public HostPool {
  void Schedule(std::function<void()> /*task*/) override {}
};

// The work of one Run, in microseconds of one core.
struct Shares final : Observer {
  explicit Shares(int64_t thread_count) : threads(thread_count) {}

  void Note(std::string_view /*what*/, Clock::time_point /*start*/,
            Clock::time_point /*end*/) override {}
  void NoteChunks(int64_t count, Clock::duration time) override {
    const double work = Microseconds(time).count();
    chunks.push_back(work / static_cast<double>(count));
    const int64_t rounds = (count + threads - 1) / threads;
    split += work;
    in_turn += chunks.back() * static_cast<double>(rounds);
    if (count >= threads) on_all += work;
  }

  int64_t threads;
  double total = 0;
  double split = 0;            // What was cut into chunks,
  double on_all = 0;           // and into one or more for each thread.
  double in_turn = 0;          // What the busiest thread would do of the former.
  std::vector<double> chunks;  // One of each meeting of the threads.
};

Shares Count(const char* model, int threads) {
  constexpr int kRuns = 5;
  const Runtime runtime({.threads = threads, .pool = std::make_shared<NoHelp>()});
  const Session session = Session::Load(model, {.runtime = runtime});
  CallSpec spec;
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : session.signature().inputs) {
    std::vector<int64_t> shape = input.shape.value_or(std::vector<int64_t>());
    std::ranges::replace(shape, -1, 1);
    spec.feeds.push_back(input.name);
    inputs.emplace_back(input.dtype, shape);
  }
  const Callable call = session.Prepare(spec);
  std::vector<Tensor> outputs;
  std::vector<Shares> runs(kRuns, Shares(threads));
  for (Shares& shares : runs) {
    Observer::OfThisThread() = &shares;
    const Clock::time_point start = Clock::now();
    call.Run(inputs, outputs);
    shares.total = Microseconds(Clock::now() - start).count();
    Observer::OfThisThread() = nullptr;
  }
  return std::ranges::min(runs, {}, &Shares::total);
}

}  // namespace
}  // namespace runnel::internal

int main(int argc, char** argv) try {
  std::cout
      << "| Model | Threads | Meetings | Median chunk, µs | Work in chunks | On all threads | "
         "Speed-up at most |\n|---|--:|--:|--:|--:|--:|--:|\n";
  for (const char* model : std::span(argv + 1, argc - 1)) {
    for (const int threads : {16, 64}) {
      runnel::internal::Shares s = runnel::internal::Count(model, threads);
      std::ranges::sort(s.chunks);
      std::cout << absl::StrFormat(
          "| %s | %d | %d | %.0f | %.1f%% | %.0f%% | %.1f |\n", model, threads, s.chunks.size(),
          s.chunks.empty() ? 0 : s.chunks[s.chunks.size() / 2], 100 * s.split / s.total,
          100 * s.on_all / s.total, s.total / (s.total - s.split + s.in_turn));
    }
  }
} catch (const runnel::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

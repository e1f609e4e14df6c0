// Measures what callers of one Session cost each other: contention [ROUNDS]

#include <algorithm>
#include <atomic>
#include <functional>
#include <iostream>
#include <latch>
#include <map>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "runnel/batcher.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/recommender.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto kTurn = 250ms;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Runs a second that `callers` make together, while this thread does `meanwhile`.
double Throughput(const Callable& call, const Tensor& input, int callers,
                  const std::function<void()>& meanwhile) {
  std::atomic<int64_t> total = 0;
  std::latch ready(callers);
  std::vector<std::jthread> threads(callers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      std::vector<Tensor> outputs;
      int64_t runs = 0;
      for (ready.count_down(); !stop.stop_requested(); ++runs) call.Run({&input, 1}, outputs);
      total += runs;
    });
  }
  ready.wait();
  const Clock::time_point start = Clock::now();
  meanwhile();
  for (std::jthread& thread : threads) thread.request_stop();
  const Seconds taken = Clock::now() - start;
  threads.clear();
  return static_cast<double>(total) / taken.count();
}

// Two callers' throughput over one's.
double Scaling(const Callable& call, const Tensor& input) {
  const auto wait = [] { std::this_thread::sleep_for(kTurn); };
  return Throughput(call, input, 2, wait) / Throughput(call, input, 1, wait);
}

// Four layers of 2,048 x 2,048.
Callable WideModel() {
  Graph g;
  std::string y = g.Input("x");
  std::vector<std::string> inits;
  for (int layer = 0; layer < 4; ++layer) {
    const Attributes type = {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({2048, 2048})}};
    const auto weights = g.Op("VariableV2", {}, type);
    inits.push_back(
        g.Op("Assign", {weights, g.Op("RandomStandardNormal", {Ints({2048, 2048})}, type)}));
    y = g.Op("Relu", {g.Op("MatMul", {y, weights})});
  }
  const Session session = g.Load();
  session.Run({}, {}, inits);
  return session.Prepare({{"x"}, {y}});
}

// A lone caller's time through a Batcher over its time without, Run by Run in turn.
double BatcherCost(const Callable& call, const Tensor& input) {
  const Batcher batcher(call);
  std::vector<Tensor> outputs;
  const auto time = [&](const auto& through) {
    const Clock::time_point start = Clock::now();
    through.Run({&input, 1}, outputs);
    return Seconds(Clock::now() - start).count();
  };
  std::vector<double> ratios;
  for (const auto end = Clock::now() + kTurn; Clock::now() < end;)
    ratios.push_back(time(batcher) / time(call));
  return Median(ratios);
}

// The microseconds of each update of 32 rows that gets through in a turn, beside 8 readers. The
// writer pauses for a millisecond between them, so that the readers are under way again.
std::vector<double> Updates(const Session& session, const char* read, const char* write) {
  const std::array inputs = {Iota({32}, DType::kInt64), Ones({32, kRowWidth})};
  const Callable update = session.Prepare({{"ids", "rows"}, {}, {write}});
  std::vector<double> times;
  Throughput(session.Prepare({{"ids"}, {read}}), inputs[0], 8, [&] {
    std::vector<Tensor> none;
    for (const auto end = Clock::now() + kTurn; Clock::now() < end;
         std::this_thread::sleep_for(1ms)) {
      const Clock::time_point start = Clock::now();
      update.Run(inputs, none);
      times.push_back(1e6 * Seconds(Clock::now() - start).count());
    }
  });
  return times;
}

void Measure(int rounds) {
  Graph g;
  const auto hidden = g.Op("Relu", {g.Op("MatMul", {g.Input("x"), Random({8, 16})})});
  g.Node("y", "MatMul", {hidden, Random({16, 2})});
  const Callable tiny = g.Load().Prepare({{"x"}, {"y"}});
  const Callable wide = WideModel();
  const Session small = Recommender(1'000).Load();
  const Session large = Recommender(1'000'000).Load();
  for (const Session& session : {small, large}) session.Run({}, {}, {"init"});

  std::map<std::string, std::vector<double>> figures;
  for (int round = 0; round < rounds; ++round) {
    figures["A tiny model: two callers over one"].push_back(Scaling(tiny, Ones({1, 8})));
    figures["A lone caller: with a Batcher over without, wide model"].push_back(
        BatcherCost(wide, Random({1, 2048})));
    figures["A lone caller: with a Batcher over without, tiny model"].push_back(
        BatcherCost(tiny, Ones({1, 8})));
    figures["A table: inserts a second"].push_back(
        static_cast<double>(Updates(small, "get", "put").size()) / Seconds(kTurn).count());
    figures["An embedding of 1,000 rows: µs an update"].push_back(
        Median(Updates(small, "gather", "add")));
    figures["An embedding of 1,000,000 rows: µs an update"].push_back(
        Median(Updates(large, "gather", "add")));
  }
  std::cout << "| | Median | Range |\n|---|--:|--:|\n";
  for (const auto& [name, values] : figures) {
    std::cout << absl::StrFormat("| %s | %.3f | %.3f to %.3f |\n", name, Median(values),
                                 std::ranges::min(values), std::ranges::max(values));
  }
}

}  // namespace
}  // namespace runnel::testing

int main(int argc, char** argv) { runnel::testing::Measure(argc > 1 ? std::stoi(argv[1]) : 10); }

// Runs changing shapes, cancellations and reloads on several threads, checks every answer, and
// prints resident memory as it goes: soak [SECONDS]

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <mutex>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "tests/fixtures/busy_graph.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;

double ResidentMegabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4096 / (1 << 20);
}

constexpr int64_t kMaxRows = 20'000;

// It allocates nothing, and nor does a feed: what malloc keeps would hide what Runnel keeps.
bool IsRight(const std::vector<Tensor>& outputs, int64_t size) {
  int64_t next = 0;
  return std::ssize(outputs[0].values<float>()) == size &&
         std::ranges::count(outputs[0].values<float>(), 4.0F * 64) == size &&
         outputs[1].size() == outputs[0].size() &&
         std::ranges::all_of(outputs[1].values<int64_t>(),
                             [&](int64_t index) { return index == next++; });
}

class Service {
 public:
  void Call(std::mt19937& random) {
    if (random() % 200 == 0) Exchange(Busy().Load({.runtime = runtime_}));
    const auto rows = static_cast<int64_t>(1 + random() % (random() % 50 == 0 ? kMaxRows : 500));
    RunOptions options;
    if (random() % 5 == 0) options.timeout = random() % 500 * 1us;
    if (random() % 5 == 0) options.cancel = &cancel;
    try {
      const Tensor x = Tensor::Borrow<float>({rows, 64}, std::span(ones_).first(rows * 64));
      const std::vector<Tensor> outputs =
          Exchange(std::nullopt).Run({{"x", x}}, {"sum", "positive"}, {}, options);
      ++(IsRight(outputs, rows * 64) ? right : wrong);
    } catch (const Error& error) {
      ++(error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kDeadlineExceeded
             ? stopped
             : wrong);
    }
  }

  std::atomic<bool> cancel = false;
  std::atomic<int64_t> right = 0;
  std::atomic<int64_t> stopped = 0;
  std::atomic<int64_t> wrong = 0;

 private:
  Session Exchange(const std::optional<Session>& next) {
    const std::lock_guard lock(mutex_);
    return std::exchange(session_, next.value_or(session_));
  }

  const std::vector<float> ones_ = std::vector<float>(kMaxRows * 64, 1);
  const Runtime runtime_{{.threads = 2}};
  std::mutex mutex_;
  Session session_ = Busy().Load({.runtime = runtime_});
};

int Soak(std::chrono::seconds length) {
  constexpr int kPeriods = 10;
  Service service;
  for (int period = 0; period < kPeriods; ++period) {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int i = 0; i < 4; ++i) {
      callers.emplace_back([&service, seed = 4 * period + i](const std::stop_token& stop) {
        for (std::mt19937 random(seed); !stop.stop_requested();) service.Call(random);
      });
    }
    for (const auto end = std::chrono::steady_clock::now() + length / kPeriods;
         std::chrono::steady_clock::now() < end;) {
      service.cancel = !service.cancel;
      std::this_thread::sleep_for(1ms);
    }
    callers.clear();
    std::this_thread::sleep_for(2s);
    std::cout << service.right << " right, " << service.stopped << " stopped, " << service.wrong
              << " wrong; " << ResidentMegabytes() << " MB after 2 s idle\n"
              << std::flush;
  }
  return service.wrong > 0 ? 1 : 0;
}

}  // namespace
}  // namespace runnel::testing

int main(int argc, char** argv) {
  return runnel::testing::Soak(std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 600));
}

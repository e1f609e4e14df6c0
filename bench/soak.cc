// Runs changing shapes, batches, asynchronous Runs, live updates, cancellations and reloads on
// several threads, checks every answer, and prints where the memory is as it goes: soak [SECONDS]

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <iostream>
#include <mutex>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "runnel/batcher.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/recommender.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;

double Megabytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

// The process's own pages, and those of files, which is mostly code that has been run.
std::pair<double, double> ResidentMegabytes() {
  size_t all = 0;
  size_t files = 0;
  std::ifstream("/proc/self/statm") >> all >> all >> files;
  return {Megabytes((all - files) * getpagesize()), Megabytes(files * getpagesize())};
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

std::vector<Tensor> RunAsyncAndWait(const Callable& call, const Tensor& x,
                                    const RunOptions& options) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  call.RunAsync(
      {x},
      [promise](std::vector<Tensor> outputs, const std::optional<Error>& error) {
        promise->set_value({std::move(outputs), error});
      },
      options);
  Outcome outcome = promise->get_future().get();
  if (outcome.error) throw Error(*outcome.error);
  return std::move(outcome.outputs);
}

struct Models {
  explicit Models(const Runtime& runtime)
      : busy(Busy().Load({.runtime = runtime})),
        call(busy.Prepare({{"x"}, {"sum", "positive"}})),
        batcher(busy.Prepare({{"x"}, {"sum"}}), {.max_rows = 600}),
        recommender(Recommender(1000).Load({.runtime = runtime})) {
    call.WarmUp({{100, 64}});
    recommender.Run({}, {}, {"init"});
  }

  Session busy;
  Callable call;
  Batcher batcher;
  Session recommender;
};

class Service {
 public:
  void Reload() {
    auto models = std::make_shared<const Models>(runtime);
    const std::lock_guard lock(mutex_);
    models_.swap(models);
  }

  void Call(std::mt19937& random) {
    if (random() % 200 == 0) Reload();
    RunOptions options;
    if (random() % 5 == 0) options.timeout = random() % 500 * 1us;
    if (random() % 5 == 0) options.cancel = &cancel;
    try {
      ++(Answers(*Current(), random, options) ? right : wrong);
    } catch (const Error& error) {
      ++(error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kDeadlineExceeded
             ? stopped
             : wrong);
    }
  }

  const Runtime runtime{{.threads = 2}};
  std::atomic<bool> cancel = false;
  std::atomic<int64_t> right = 0;
  std::atomic<int64_t> stopped = 0;
  std::atomic<int64_t> wrong = 0;

 private:
  // Makes one request of some kind, and returns whether the answer is right.
  bool Answers(const Models& models, std::mt19937& random, const RunOptions& options) const {
    const auto rows = static_cast<int64_t>(1 + random() % (random() % 50 == 0 ? kMaxRows : 500));
    const Tensor x = Tensor::Borrow<float>({rows, 64}, std::span(ones_).first(rows * 64));
    switch (random() % 4) {
      case 0:
        return IsRight(models.busy.Run({{"x", x}}, {"sum", "positive"}, {}, options), rows * 64);
      case 1:
        return IsRight(RunAsyncAndWait(models.call, x, options), rows * 64);
      case 2: {
        std::vector<Tensor> sum;
        models.batcher.Run({&x, 1}, sum, options);
        return std::ranges::count(sum[0].values<float>(), 4.0F * 64) == rows * 64;
      }
      default:
        return UpdatesWhole(models.recommender, random() % 3, options);
    }
  }

  static bool UpdatesWhole(const Session& recommender, size_t which, const RunOptions& options) {
    const Tensor ids = Iota({32}, DType::kInt64);
    recommender.Run({{"ids", ids}, {"rows", Ones({32, kRowWidth})}}, {},
                    {std::array{"put", "drop", "add"}[which]}, options);
    return std::ranges::all_of(recommender.Run({{"ids", ids}}, {"get", "gather"}, {}, options),
                               IsUniform);
  }

  std::shared_ptr<const Models> Current() {
    const std::lock_guard lock(mutex_);
    return models_;
  }

  const std::vector<float> ones_ = std::vector<float>(kMaxRows * 64, 1);
  std::mutex mutex_;
  std::shared_ptr<const Models> models_ = std::make_shared<Models>(runtime);  // Guarded by mutex_.
};

// Fresh models make each period's figures comparable: what differs is not a cache of Plans.
void ReportIdle(Service& service) {
  service.Reload();
  std::this_thread::sleep_for(2s);
  const auto [own, files] = ResidentMegabytes();
  const MemoryStats pool = service.runtime.memory();
  const auto heap = mallinfo();  // NOLINT(clang-diagnostic-deprecated-declarations): glibc 2.28's.
  std::cout << absl::StrFormat(
                   "%d right, %d stopped, %d wrong; MB after 2 s idle: %.1f resident and %.1f of "
                   "files; pool %.1f; heap %.1f in use and %.1f free\n",
                   service.right.load(), service.stopped.load(), service.wrong.load(), own, files,
                   Megabytes(pool.in_use + pool.cached), Megabytes(heap.uordblks),
                   Megabytes(heap.fordblks))
            << std::flush;
}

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
    ReportIdle(service);
  }
  return service.wrong > 0 ? 1 : 0;
}

}  // namespace
}  // namespace runnel::testing

int main(int argc, char** argv) {
  return runnel::testing::Soak(std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 600));
}

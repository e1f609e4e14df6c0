#include <atomic>
#include <cmath>
#include <future>
#include <latch>
#include <thread>

#include "runnel/host_pool.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/gate.h"

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

std::future<Outcome> Start(const Callable& call, const Tensor& x, const RunOptions& options = {}) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> outcome = promise->get_future();
  call.RunAsync(
      {x},
      // Copies of an Error share a count that ThreadSanitizer cannot see, so it is moved.
      [promise](std::vector<Tensor> outputs, std::optional<Error> error) {
        promise->set_value({std::move(outputs), std::move(error)});
      },
      options);
  return outcome;
}

Callable Prepare(Gate& gate, const RuntimeOptions& options) {
  return Gated()
      .Load({.runtime = Runtime(options), .custom_ops = {gate.op()}})
      .Prepare({{"x"}, {"y"}});
}

TEST(RunAsync, GivesEachRequestItsResultOrItsErrorThoughTheSessionIsGone) {
  Gate gate;
  gate.Hold(1);
  std::atomic<bool> cancel = false;
  std::optional<Callable> call = Prepare(gate, {.threads = 2});
  auto running = Start(*call, Full({1, 2}, 1));
  auto bad = Start(*call, Full({2, 2}, NAN));
  auto cancelled = Start(*call, Ones({2, 2}), {.cancel = &cancel});
  auto late = Start(*call, Ones({2, 2}), {.timeout = 1ms});
  auto last = Start(*call, Full({3, 2}, 2));
  call.reset();
  cancel = true;
  std::this_thread::sleep_for(2ms);
  gate.Release(1);
  EXPECT_THAT(running.get(), Is(Full({1, 2}, -1)));
  EXPECT_THAT(bad.get(), FailsWith(HasSubstr("bad request")));
  EXPECT_THAT(cancelled.get(), FailsWith(ErrorCode::kCancelled));
  EXPECT_THAT(late.get(), FailsWith(ErrorCode::kDeadlineExceeded));
  EXPECT_THAT(last.get(), Is(Full({3, 2}, -2)));
  EXPECT_THAT(gate.Arrivals(), ::testing::ElementsAre(1, 2, 3));
}

TEST(RunAsync, WakesAWorkerForEachRequest) {
  Gate gate;
  gate.Hold(1);
  const Callable call = Prepare(gate, {.threads = 4});
  std::this_thread::sleep_for(10ms);
  std::array outcomes = {Start(call, Ones({1, 2})), Start(call, Ones({1, 2})),
                         Start(call, Ones({1, 2}))};
  gate.Arrivals(3);
  gate.Release(1);
  for (auto& outcome : outcomes) EXPECT_THAT(outcome.get(), Is(Full({1, 2}, -1)));
}

TEST(RunAsync, LetsItsCallbackRunAgainOrThrow) {
  constexpr int kRequests = 100;
  const Callable call = Busy().Load({.threads = 3}).Prepare({{"x"}, {"sum", "positive"}});
  std::latch finished(kRequests);
  for (int i = 0; i < kRequests; ++i) {
    call.RunAsync({Ones({i, 64})}, [&, i](std::vector<Tensor> outputs, const auto& /*error*/) {
      EXPECT_THAT(Outcome{std::move(outputs)}, IsRightForBusy(i));
      call.RunAsync({Ones({1, 64})}, [&](const auto&, const auto&) { finished.count_down(); });
      throw std::runtime_error("the host's own");
    });
  }
  finished.wait();
}

TEST(RunAsync, NeedsAThread) {
  Gate gate;
  EXPECT_THAT(Try([&] { Start(Prepare(gate, {.threads = 1}), Ones({1, 2})); }),
              FailsWith(ErrorCode::kFailedPrecondition, HasSubstr("2 threads")));
}

class Host : public HostPool {
 public:
  explicit Host(std::function<void(std::function<void()>)> policy) : policy_(std::move(policy)) {}
  void Schedule(std::function<void()> task) override { policy_(std::move(task)); }

 private:
  const std::function<void(std::function<void()>)> policy_;
};

Outcome OnHost(const std::function<void(std::function<void()>)>& policy) {
  Gate gate;
  return Start(Prepare(gate, {.threads = 1, .pool = std::make_shared<Host>(policy)}), Ones({1, 2}))
      .get();
}

TEST(RunAsync, EndsWhateverAHostsPoolDoesWithIt) {
  EXPECT_THAT(OnHost([](const auto& task) { task(); }), Is(Full({1, 2}, -1)));
  EXPECT_THAT(OnHost([](const auto& task) { std::thread(task).join(); }), Is(Full({1, 2}, -1)));
  EXPECT_THAT(OnHost([](const auto&) {}), FailsWith(ErrorCode::kCancelled, HasSubstr("dropped")));
  EXPECT_THAT(OnHost([](const auto&) { throw std::length_error("full"); }),
              FailsWith(ErrorCode::kCancelled, HasSubstr("full")));
}

// The other Run may hold a lock that this one needs.
TEST(RunAsync, DoesNotStartInTheMiddleOfAnotherRun) {
  std::function<void()> queued;
  const auto host = std::make_shared<Host>([&](std::function<void()> task) {
    if (const auto earlier = std::exchange(queued, std::move(task))) earlier();
  });
  const Session session = Busy().Load({.runtime = Runtime({.threads = 2, .pool = host})});
  const Callable call = session.Prepare({{"x"}, {"sum"}});
  auto outcome = Start(call, Ones({1, 64}));
  EXPECT_THAT(RunBusy(session, 600), IsRightForBusy(600));
  EXPECT_THAT(outcome.get(), FailsWith(HasSubstr("in the middle of another")));
}

}  // namespace
}  // namespace runnel::testing

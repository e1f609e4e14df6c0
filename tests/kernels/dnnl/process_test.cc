// oneDNN in a process that forks.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <thread>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

// A convolution, a pool and a dense layer, all of which go to oneDNN.
Session Network(int threads) {
  Graph g;
  const auto conv = g.Op("Conv2D", {g.Input("x"), Ones({5, 5, 8, 16})},
                         {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  const auto pool = g.Op("MaxPool", {conv},
                         {{"ksize", {1, 2, 2, 1}}, {"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
  g.Node("y", "MatMul", {g.Op("Reshape", {pool, Ints({-1, 16})}), Ones({16, 16})});
  return g.Load({.threads = threads, .one_dnn = true});
}

bool IsRight(const Session& network, int64_t width) {
  const Outcome outcome = TryRun(network, {{"x", Ones({1, 8, width, 8})}}, {"y"});
  return !outcome.error && std::ranges::all_of(outcome[0].values<float>(),
                                               [](float y) { return y == 5 * 5 * 8 * 16; });
}

// Whether `check` holds in a child. One that hangs is killed.
bool InChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

// The child asks for the very kernels that the other thread is generating, and would wait for them.
TEST(OneDnn, WorksInAChildForkedWhileAnotherThreadGeneratesCode) {
  ASSERT_TRUE(IsRight(Network(1), 8));
  const Session idle = Network(1);
  std::atomic<int64_t> width = 8;
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      width = 8 + (width + 1) % 100;
      EXPECT_TRUE(IsRight(Network(2), width));
    }
  });
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(InChild([&] { return IsRight(idle, width); })) << i;
}

}  // namespace
}  // namespace runnel::testing

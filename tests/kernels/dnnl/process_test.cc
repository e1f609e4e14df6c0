// oneDNN in a process that forks, or forbids executable memory.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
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

bool ForbidByMdwe() {
  constexpr int kSetMdwe = 65;  // PR_SET_MDWE, which older headers lack.
  constexpr uint64_t kRefuseExecGain = 1;
  return prctl(kSetMdwe, kRefuseExecGain, 0L, 0L, 0L) == 0;
}

bool ForbidBySeccomp() {
  sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter = {std::size(code), code};
  return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

class Forbidden : public ::testing::TestWithParam<bool (*)()> {};
INSTANTIATE_TEST_SUITE_P(ExecutableMemory, Forbidden,
                         ::testing::Values(ForbidByMdwe, ForbidBySeccomp),
                         [](const auto& info) { return info.index == 0 ? "Mdwe" : "Seccomp"; });

TEST_P(Forbidden, LeavesTheWorkToRunnelsKernels) {
  if (!InChild(GetParam())) GTEST_SKIP() << "this kernel cannot forbid it in that way";
  EXPECT_TRUE(InChild([] { return GetParam()() && IsRight(Network(1), 201); }));
}

TEST_P(Forbidden, AfterOneDnnHasRunKeepsOldAndNewShapesWorking) {
  if (!InChild(GetParam())) GTEST_SKIP() << "this kernel cannot forbid it in that way";
  EXPECT_TRUE(InChild([] {
    const Session network = Network(1);
    return IsRight(network, 201) && GetParam()() && IsRight(network, 201) && IsRight(network, 202);
  }));
}

}  // namespace
}  // namespace runnel::testing

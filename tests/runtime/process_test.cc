// The life of the process: threads, fork, exit, unloading, the heap, and a save that is cut short.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "tests/fixtures/block.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/scratch.h"

namespace {
std::atomic<int64_t> allocations = 0;
thread_local int64_t locks = 0;

template <class Lock>
int Counting(const char* name, Lock* lock) {
  ++locks;
  return reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, name))(lock);
}
}  // namespace

// Every form of operator new ends in one of these.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
extern "C" void* __libc_malloc(size_t);
extern "C" void* __libc_memalign(size_t, size_t);
// NOLINTEND(clang-diagnostic-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
extern "C" [[gnu::visibility("default")]] void* aligned_alloc(size_t alignment,
                                                              size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return Counting("pthread_mutex_lock", mutex);
}
extern "C" int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return Counting("pthread_mutex_trylock", mutex);
}

namespace runnel::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

int64_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// The wait status of a child that exits with what `body` returns. One that hangs is killed.
int InChild(
    const std::function<int()>& body, const std::function<void(pid_t)>& meanwhile = [](pid_t) {}) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::exit(body());
  }
  meanwhile(child);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Threads, OneStartsNone) {
  const auto count = [] {
    const Session session = Busy().Load({.threads = 1, .one_dnn = true});
    return IsRightForBusy(500).Matches(RunBusy(session, 500)) && ThreadCount() == 1 ? 0 : 1;
  };
  EXPECT_EQ(InChild(count), 0);
}

TEST(Fork, GivesAChildThatRunsReclaimsAndDestroys) {
  std::optional<Session> session =
      Busy().Load({.runtime = Runtime({.threads = 3, .idle_time = 1ms})});
  const auto child = [&] {
    if (ThreadCount() != 1 || !IsRightForBusy(300).Matches(RunBusy(*session, 300)) ||
        ThreadCount() != 3)
      return 1;
    while (session->runtime().memory().cached > 0) std::this_thread::sleep_for(1ms);
    session.reset();
    return 0;
  };
  // The pauses catch the workers spinning, trimming and asleep.
  for (int i = 0; i < 20; ++i) {
    ASSERT_THAT(RunBusy(*session, 300), IsRightForBusy(300));
    std::this_thread::sleep_for(i * 100us);
    ASSERT_EQ(InChild(child), 0) << i;
  }
}

TEST(Exit, WorksWithASessionThatIsRunning) {
  const auto leave = [] {
    static const Session destroyed_at_exit = Busy().Load({.threads = 2});
    static const auto* const running = new Session(Busy().Load({.threads = 2}));
    static std::atomic<int> runs = 0;
    std::thread([x = Ones({300, 64})] {
      for (;; ++runs) running->Run({{"x", x}}, {"sum"});
    }).detach();
    while (runs < 3) RunBusy(destroyed_at_exit, 300);
    return 0;
  };
  for (int i = 0; i < 5; ++i) EXPECT_EQ(InChild(leave), 0);
}

TEST(Dlclose, WorksWithOrWithoutALiveSession) {
  const auto cycle = [] {
    for (const bool destroy : {true, true, false}) {
      void* const library = dlopen("package/libtensorflow.so.2", RTLD_NOW);
      if (library == nullptr) return 1;
      const auto call = [&](const char* name, auto... arguments) {
        return reinterpret_cast<void* (*)(decltype(arguments)...)>(dlsym(library, name))(
            arguments...);
      };
      void* const status = call("TF_NewStatus");
      void* const session =
          call("TF_LoadSessionFromSavedModel", nullptr, nullptr, "examples/digits/model", nullptr,
               0, call("TF_NewGraph"), nullptr, status);
      if (session == nullptr) return 2;
      if (destroy) call("TF_DeleteSession", session, status);
      dlclose(library);
    }
    std::this_thread::sleep_for(1200ms);  // A worker wakes to reclaim.
    return 0;
  };
  EXPECT_EQ(InChild(cycle), 0);
}

TEST(PreparedRun, WithStaticShapesLeavesTheHeapAlone) {
  Graph g = Busy();
  const auto image = g.Op("Reshape", {"sum", Ints({1, 20, 20, 64})});
  const Attributes same = {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}};
  const auto conv = g.Op("Relu", {g.Op("Conv2D", {image, Random({3, 3, 64, 64})}, same)});
  const auto depthwise = g.Op("DepthwiseConv2dNative", {conv, Random({3, 3, 64, 1})}, same);
  const auto moved =
      g.Op("Transpose",
           {g.Op("ConcatV2", {conv, g.Op("Tanh", {depthwise}), Scalar(3)}), Ints({0, 3, 1, 2})});
  g.Node("y", "Softmax",
         {g.Op("Mean", {g.Op("GatherV2", {moved, Ints({5, 1}), Scalar(1)}), Ints({2})})});
  for (const int threads : {1, 2}) {
    const Callable call =
        g.Load({.threads = threads, .one_dnn = false}).Prepare({.feeds = {"x"}, .fetches = {"y"}});
    const Tensor x = Random({400, 64});
    std::vector<Tensor> outputs;
    const int64_t at_first = allocations;
    call.Run({&x, 1}, outputs);
    const int64_t before = allocations;
    for (int i = 0; i < 10; ++i) call.Run({&x, 1}, outputs);
    EXPECT_EQ(allocations - before, 0);
    EXPECT_GT(before, at_first);
  }
}

TEST(PreparedRun, ThroughLoopsAndConditionalsLeavesTheHeapAlone) {
  using Tensors = Block::Tensors;
  const auto add = [](Block& b, const Tensors& in) {
    return Tensors{b.Op("AddV2", {in[0], in[1]})};
  };
  const auto keep = [](Block&, const Tensors& in) { return Tensors{in[0]}; };
  const auto body = [&](Block& b, const Tensors& in) {
    return b.Conditional(b.Op("Less", {in[0], Scalar(2)}), {in[1], in[2]}, add, keep);
  };
  for (const FlowStyle style : {FlowStyle::kSwitch, FlowStyle::kIf}) {
    Graph g;
    const auto y = Block(g, style).Loop(5, {g.Input("x")}, {"x"}, body)[0];
    const Callable call = g.Load().Prepare({.feeds = {"x"}, .fetches = {y}});
    const Tensor x = Random({400, 64});
    std::vector<Tensor> outputs;
    call.Run({&x, 1}, outputs);
    const int64_t before = allocations;
    for (int i = 0; i < 10; ++i) call.Run({&x, 1}, outputs);
    EXPECT_EQ(allocations - before, 0);
  }
}

TEST(PreparedRun, TakesNoLockForTheLastShapeAndOneForAnother) {
  const auto body = [](Block& b, const Block::Tensors& in) {
    return Block::Tensors{b.Op("MatMul", {b.Op("Tanh", {in[1]}), Random({64, 64})})};
  };
  Graph g;
  const auto hidden = g.Op("MatMul", {g.Input("x"), Random({64, 64})});
  const auto y = g.Op("Softmax", {Block(g, FlowStyle::kIf).Loop(3, {hidden}, {}, body)[0]});
  for (const int threads : {1, 16}) {
    const Runtime runtime({.threads = threads, .idle_time = 1h});
    const Callable call = g.Load({.runtime = runtime, .one_dnn = false}).Prepare({{"x"}, {y}});
    const std::array inputs = {Random({400, 64}), Random({401, 64})};
    std::array<std::vector<Tensor>, 2> outputs;
    const auto locks_of_run = [&](int which) {
      const int64_t before = locks;
      call.Run({&inputs[which], 1}, outputs[which]);
      return locks - before;
    };
    for (const int64_t rows : {400, 401}) call.WarmUp({{rows, 64}});
    for (int i = 0; i < 6; ++i) locks_of_run(i % 2);
    EXPECT_EQ(locks_of_run(0), 1);
    EXPECT_EQ(locks_of_run(0), 0);
  }
}

// Two large variables that "step" keeps equal.
Session Counters() {
  Graph g;
  std::vector<Graph::Source> inits;
  std::vector<Graph::Source> steps;
  const auto ones = g.Op("Fill", {Ints({200'000}), Scalar(1)});
  for (const char* name : {"a", "b"}) {
    g.Node(name, "VariableV2", {},
           {{"dtype", DType::kInt32}, {"shape", Attribute::Shape({200'000})}});
    inits.emplace_back("^" + g.Op("Assign", {name, ones}));
    steps.emplace_back("^" + g.Op("AssignAdd", {name, ones}));
  }
  g.Node("init", "NoOp", inits);
  g.Node("step", "NoOp", steps);
  const Session session = g.Load();
  session.Run({}, {}, {"init"});
  return session;
}

TEST(Save, KilledAtAnyMomentLeavesAWholeOne) {
  const std::filesystem::path folder = ScratchPath("saved");
  const Session session = Counters();
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    int saved[2] = {};
    ASSERT_EQ(pipe(saved), 0);
    const auto save = [&] {
      do {
        session.Run({}, {}, {"step"});
        session.Save(folder);
      } while (write(saved[1], "", 1) == 1);
      return 1;
    };
    // Waits for one save, and then for a random part of the time that it took.
    InChild(save, [&](pid_t child) {
      close(saved[1]);
      const auto start = std::chrono::steady_clock::now();
      char byte = 0;
      EXPECT_EQ(read(saved[0], &byte, 1), 1);
      std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) * (random() % 100) /
                                  100);
      kill(child, SIGKILL);
    });
    close(saved[0]);
    session.Restore(folder);
    const std::vector<Tensor> values = session.Run({}, {"a", "b"});
    ASSERT_THAT(values[0], Is(values[1]));
  }
  EXPECT_GT(session.Run({}, {"a"})[0].values<int32_t>()[0], 30);
  session.Save(folder);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 3);
}

TEST(Save, OnAFullDiskFailsAndKeepsTheEarlierOne) {
  const std::filesystem::path folder = ScratchPath("saved");
  const Session session = Counters();
  session.Save(folder);
  session.Run({}, {}, {"step"});
  const auto save = [&] {
    const rlimit small = {1 << 20, 1 << 20};
    setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, SIG_IGN);
    return FailsWith(ErrorCode::kResourceExhausted, HasSubstr("cannot write")).Matches(Try([&] {
      session.Save(folder);
    }))
               ? 0
               : 1;
  };
  EXPECT_EQ(InChild(save), 0);
  session.Restore(folder);
  EXPECT_THAT(TryRun(session, {}, {"a"}), Is(Ones({200'000}, DType::kInt32)));
}

}  // namespace
}  // namespace runnel::testing

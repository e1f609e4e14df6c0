// Benchmarks of the executor and of the main kernels, each as a small graph on the public API.

#include <benchmark/benchmark.h>

#include <atomic>
#include <string>
#include <vector>

#include "core/cpu_x86.h"
#include "core/thread_pool.h"
#include "runnel/profile.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

// Times prepared Runs from the feed "x" to `fetch`.
void TimeRuns(benchmark::State& state, const Graph& graph, const Tensor& x,
              const std::string& fetch, const SessionOptions& options = {.threads = 1}) {
  const Callable call = graph.Load(options).Prepare({.feeds = {"x"}, .fetches = {fetch}});
  std::vector<Tensor> outputs;
  Profile profile;
  call.Run({&x, 1}, outputs, {.profile = &profile});
  for ([[maybe_unused]] auto iteration : state) call.Run({&x, 1}, outputs);

  double flops = 0;
  for (const StepProfile& step : profile.Steps()) flops += step.flops;
  using benchmark::Counter;
  if (flops > 0) state.counters["flops"] = Counter(flops, Counter::kIsIterationInvariantRate);
  state.counters["per_step"] = Counter(static_cast<double>(profile.Steps().size()),
                                       Counter::kIsIterationInvariantRate | Counter::kInvert);
}

// Twelve independent chains of `step`, with no memory traffic.
#define CHAINS(step, finish)                                                                 \
  asm volatile(                                                                              \
      ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12; xorps %%xmm\\r, %%xmm\\r; .endr;"                \
      "mov %0, %%ecx; 1: .irp r,0,1,2,3,4,5,6,7,8,9,10,11;" step                             \
      "; .endr; dec %%ecx; jnz 1b;" finish                                                   \
      :                                                                                      \
      : "i"(kRounds)                                                                         \
      : "rcx", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
        "xmm9", "xmm10", "xmm11", "xmm12")

// Multiply-adds on the widest vectors. Returns how many lanes those have.
constexpr int kRounds = 100'000;
int MultiplyAdds(internal::Isa isa) {
  if (isa >= internal::Isa::kAvx512) {
    CHAINS("vfmadd231ps %%zmm12, %%zmm12, %%zmm\\r", "vzeroupper");
    return 16;
  }
  if (isa == internal::Isa::kAvx2) {
    CHAINS("vfmadd231ps %%ymm12, %%ymm12, %%ymm\\r", "vzeroupper");
    return 8;
  }
  CHAINS("mulps %%xmm12, %%xmm\\r; addps %%xmm12, %%xmm\\r", "");
  return 4;
}

void FmaPeak(benchmark::State& state) {
  double flops = 0;
  for ([[maybe_unused]] auto iteration : state)
    flops += 2.0 * 12 * kRounds * MultiplyAdds(internal::BestIsa());
  state.counters["flops"] = benchmark::Counter(flops, benchmark::Counter::kIsRate);
}
BENCHMARK(FmaPeak);

// Giving a chunk to a spinning worker, and learning that it is done.
void PoolHandOff(benchmark::State& state) {
  internal::ThreadPool pool({.threads = 2});
  for ([[maybe_unused]] auto iteration : state) {
    std::atomic<int> started = 0;
    pool.ForEachChunk(2, [&](int64_t /*chunk*/, int /*lane*/) {
      for (++started; started < 2;) internal::CpuRelax();
    });
  }
}
BENCHMARK(PoolHandOff)->UseRealTime();

// Integer ops, which nothing fuses, on one element.
std::string AddChain(Graph& graph, int64_t length) {
  std::string y = graph.Input("x", DType::kInt32);
  for (int64_t i = 0; i < length; ++i) y = graph.Op("AddV2", {y, "x"});
  return y;
}

void StepDispatch(benchmark::State& state) {
  Graph graph;
  TimeRuns(state, graph, Scalar(1), AddChain(graph, state.range(0)));
}
BENCHMARK(StepDispatch)->Arg(1)->Arg(1000)->Arg(10'000)->Arg(100'000);

void LoadAndFirstRun(benchmark::State& state) {
  Graph graph;
  const std::string y = AddChain(graph, state.range(0));
  const std::string text = graph.Text();
  for ([[maybe_unused]] auto iteration : state)
    Session::FromGraphDef(text, {.threads = 1}).Run({{"x", Scalar(1)}}, {y});
}
BENCHMARK(LoadAndFirstRun)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMillisecond);

// Sixteen branches of ops that each run on one thread. They differ, or they would be merged.
void WideGraph(benchmark::State& state) {
  Graph graph;
  std::vector<Graph::Source> ends;
  graph.Input("x");
  for (int branch = 0; branch < 16; ++branch) {
    std::string y = graph.Op("Add", {"x", Scalar(static_cast<float>(branch))});
    for (int depth = 0; depth < 8; ++depth) y = graph.Op("Cumsum", {y, Scalar(depth % 2)});
    ends.emplace_back(y);
  }
  TimeRuns(state, graph, Random({64, 64}), graph.Op("AddN", ends),
           {.threads = static_cast<int>(state.range(0))});
}
BENCHMARK(WideGraph)->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime();

// A loop that writes a row to a list in each step.
void ListLoop(benchmark::State& state) {
  Graph condition;
  Graph body;
  Graph graph;
  const Tensor steps = Scalar(static_cast<int>(state.range(0)));
  const Attributes element = {{"element_dtype", DType::kFloat32}};
  const std::vector<std::string> arguments = {"i", "list", "row"};
  const std::string loop = graph.Op(
      "While",
      {Scalar(0), graph.Op("TensorListReserve", {Ints({64}), steps}, element), graph.Input("x")},
      {{"cond",
        graph.Function("condition", arguments, condition, {condition.Op("Less", {"i", steps})})},
       {"body",
        graph.Function("body", arguments, body,
                       {body.Op("AddV2", {"i", Scalar(1)}),
                        body.Op("TensorListSetItem", {"list", "i", "row"}, element), "row"})}});
  TimeRuns(state, graph, Random({64}),
           graph.Op("TensorListStack", {loop + ":1", Ints({64})}, element));
}
BENCHMARK(ListLoop)->Arg(1000)->Arg(10'000);

// The last argument of each kernel's benchmark says whether oneDNN runs it.
SessionOptions KernelOptions(int64_t one_dnn) { return {.threads = 1, .one_dnn = one_dnn != 0}; }

void MatMul(benchmark::State& state) {
  Graph graph;
  const std::string y =
      graph.Op("MatMul", {graph.Input("x"), Random({state.range(1), state.range(2)})});
  TimeRuns(state, graph, Random({state.range(0), state.range(1)}), y,
           KernelOptions(state.range(3)));
}
BENCHMARK(MatMul)
    ->ArgNames({"m", "k", "n", "onednn"})
    ->ArgsProduct({{1, 128}, {128, 384}, {512}, {0, 1}});

void Convolution(benchmark::State& state) {
  Graph graph;
  const int64_t side = state.range(0);
  const int64_t channels = 3584 / side;  // ResNet-50's.
  const Tensor filter = Random({state.range(1), state.range(1), channels, channels});
  const std::string y = graph.Op("Conv2D", {graph.Input("x"), filter},
                                 {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
  TimeRuns(state, graph, Random({1, side, side, channels}), y, KernelOptions(state.range(2)));
}
BENCHMARK(Convolution)
    ->ArgNames({"side", "window", "onednn"})
    ->ArgsProduct({{56, 14}, {1, 2, 3}, {0, 1}});

void Depthwise(benchmark::State& state) {
  Graph graph;
  const std::string y =
      graph.Op("DepthwiseConv2dNative", {graph.Input("x"), Random({3, 3, 192, 1})},
               {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
  TimeRuns(state, graph, Random({1, 28, 28, 192}), y, KernelOptions(state.range(0)));
}
BENCHMARK(Depthwise)->ArgName("onednn")->Arg(0)->Arg(1);

void MaxPool(benchmark::State& state) {
  Graph graph;
  const std::string y =
      graph.Op("MaxPool", {graph.Input("x")},
               {{"ksize", {1, 3, 3, 1}}, {"strides", {1, 2, 2, 1}}, {"padding", "SAME"}});
  TimeRuns(state, graph, Random({1, 112, 112, 64}), y, KernelOptions(state.range(0)));
}
BENCHMARK(MaxPool)->ArgName("onednn")->Arg(0)->Arg(1);

void Unary(benchmark::State& state, const char* op) {
  Graph graph;
  TimeRuns(state, graph, Random({512, 128}), graph.Op(op, {graph.Input("x")}));
}
BENCHMARK_CAPTURE(Unary, Relu, "Relu");
BENCHMARK_CAPTURE(Unary, Erf, "Erf");
BENCHMARK_CAPTURE(Unary, Sigmoid, "Sigmoid");
BENCHMARK_CAPTURE(Unary, Softmax, "Softmax");

}  // namespace
}  // namespace runnel::testing

BENCHMARK_MAIN();

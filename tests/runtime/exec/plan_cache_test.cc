// A Program's cache of Plans, seen through a custom op: its kernel lives as long as its Plan.

#include "runtime/exec/plan_cache.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/environment.h"
#include "runnel/custom_op.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

// A Plan counts about a kilobyte for each node, so some 20 of these fill the cache.
constexpr int kNodes = 400;
constexpr int kMoreThanFit = 40;

class PlanCache : public ::testing::Test {
 protected:
  // Running sums of x, after an even number of reversals.
  Session Load() {
    Graph g;
    std::string y = g.Op("Mark", {g.Input("x", DType::kInt32)});
    for (int i = 0; i < kNodes; ++i) y = g.Op("Reverse", {y, Bools({true})});
    g.Node("y", "Cumsum", {y, Scalar(0)});
    const auto prepare = [this](OpSetup& op) -> CustomOp::Kernel {
      std::weak_ptr<int>& mark = marks_[op.shape(0)[0]];
      const std::shared_ptr<int> held = mark.expired() ? std::make_shared<int>() : mark.lock();
      mark = held;
      ++preparations_;
      op.Output(0, op.shape(0));
      return [this, held](std::span<const Tensor> in, std::span<Tensor> out) {
        if (during_run_) std::exchange(during_run_, nullptr)();
        out[0] = in[0];
      };
    };
    return g.Load({.threads = 1, .custom_ops = {{"Mark", "x: int32 -> y: int32", prepare}}});
  }

  // Runs on `size` numbers, and returns whether that took planning.
  bool Run(int size) {
    std::vector<int32_t> sums(size);
    for (int i = 0; i < size; ++i) sums[i] = i * (i + 1) / 2;
    const int before = preparations_;
    EXPECT_THAT(TryRun(session_, {{"x", Iota({size}, DType::kInt32)}}, {"y"}),
                Is(Tensor::Copy<int32_t>({size}, sums)));
    return preparations_ > before;
  }

  void RunSizes(int first, int count) {
    for (int size = first; size < first + count; ++size) Run(size);
  }

  // The sizes that there are Plans for.
  std::vector<int64_t> Alive() const {
    std::vector<int64_t> sizes;
    for (const auto& [size, mark] : marks_) {
      if (!mark.expired()) sizes.push_back(size);
    }
    return sizes;
  }

  std::map<int64_t, std::weak_ptr<int>> marks_;
  int preparations_ = 0;
  std::function<void()> during_run_;
  Session session_ = Load();
};

TEST_F(PlanCache, StaysBoundedAndPlansAgainWhatItLost) {
  RunSizes(2, kMoreThanFit);
  const std::vector<int64_t> full = Alive();
  EXPECT_LT(full.size(), kMoreThanFit);
  EXPECT_FALSE(Run(static_cast<int>(full.front())));
  RunSizes(100, kMoreThanFit);
  EXPECT_EQ(Alive().size(), full.size());
  EXPECT_TRUE(Run(2));
}

TEST_F(PlanCache, LosesThePlanThatWasUsedLeastRecently) {
  RunSizes(2, kMoreThanFit);
  std::vector<int64_t> expected = Alive();
  ASSERT_GT(expected.size(), 2);
  Run(static_cast<int>(expected[0]));
  Run(100);
  expected.erase(expected.begin() + 1);
  expected.push_back(100);
  EXPECT_EQ(Alive(), expected);
}

TEST_F(PlanCache, LetsARunFinishWithAPlanThatItHasLost) {
  during_run_ = [&] {
    RunSizes(100, kMoreThanFit);
    EXPECT_THAT(Alive(), Contains(7));
  };
  Run(7);
  EXPECT_THAT(Alive(), Not(Contains(7)));
  EXPECT_TRUE(Run(7));
}

TEST(PlanCacheCapacity, GrowsWithTheWeightsWhichCountOnce) {
  constexpr int64_t kMegabyte = 1 << 20;
  internal::Environment environment;
  const auto kept = [&](int64_t weight_megabytes, int readers) {
    const auto type = [](int64_t size) {
      return internal::TensorType{DType::kInt32, internal::Shape{size}};
    };
    internal::PlanCache cache;
    for (int size = 0; size < kMoreThanFit; ++size) {
      const auto plan = std::make_shared<internal::Plan>(environment);
      plan->graph.AddInput(type(size));
      plan->boundary.push_back({type(size)});
      plan->bytes = kMegabyte;
      plan->weights.assign(
          readers, internal::Value::Borrow(DType::kUint8, {weight_megabytes * kMegabyte}, &kNodes));
      cache.Insert(plan);
    }
    int count = 0;
    for (int size = 0; size < kMoreThanFit; ++size)
      count += cache.Find(std::vector{type(size)}) != nullptr;
    return count;
  };
  EXPECT_EQ(kept(1, 1), 8);
  EXPECT_EQ(kept(40, 1), 20);
  EXPECT_EQ(kept(40, 3), 20);
  EXPECT_EQ(kept(400, 1), 32);
}

}  // namespace
}  // namespace runnel::testing

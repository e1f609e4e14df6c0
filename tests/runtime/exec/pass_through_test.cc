// What a loop passes through conditionals is not copied: a long loop makes no more copies than a
// short one. A copy shows as a large allocation, or as a tensor that is seen at a new address.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "allocator/block_pool.h"
#include "core/allocator.h"
#include "runnel/custom_op.h"
#include "runnel/testing.h"
#include "runtime/boundary.h"
#include "runtime/session_state.h"
#include "tests/fixtures/block.h"

namespace runnel::testing {
namespace {

using Tensors = Block::Tensors;

constexpr int kSize = 10'000;  // Of a large tensor.
constexpr int kFew = 4;
constexpr int kMany = 24;

class CountingAllocator final : public internal::Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    if (bytes >= kSize * sizeof(float)) ++large_blocks;
    return blocks_.Allocate(bytes);
  }
  void Free(void* block, size_t bytes) override { blocks_.Free(block, bytes); }

  int large_blocks = 0;

 private:
  internal::BlockPool blocks_;
};

Tensor Filled(float value) { return Tensor::Copy<float>({kSize}, std::vector(kSize, value)); }

// `sum` plus the first element of `x`, by which Watch tells tensors apart.
std::string Watch(Block& b, const std::string& sum, const std::string& x) {
  return b.Op("AddV2", {sum, b.Op("Watch", {x})});
}

std::string IsFirst(Block& b, const std::string& i) { return b.Op("Less", {i, Scalar(1)}); }
std::string IsEven(Block& b, const std::string& i) {
  return b.Op("Equal", {b.Op("FloorMod", {i, Scalar(2)}), Scalar(0)});
}

Tensors First(Block& /*b*/, const Tensors& in) { return {in[0]}; }
Tensors Second(Block& /*b*/, const Tensors& in) { return {in[1]}; }
Tensors Doubled(Block& b, const Tensors& in) { return {b.Op("AddV2", {in[0], in[0]})}; }

class PassThrough : public ::testing::TestWithParam<FlowStyle> {
 protected:
  // Gives the result of a loop of `n` iterations, from large feeds of ones and of threes.
  using Model = std::function<std::string(Block&, int n, const Tensors& feeds)>;

  struct Counts {
    int large_blocks = 0;
    int moves = 0;
  };

  static Counts Count(const Model& model, int n, float expected, bool optimize) {
    Graph g;
    Block top(g, GetParam());
    const std::string y = model(top, n, {g.Input("ones"), g.Input("threes")});
    Counts counts;
    std::map<float, const void*> addresses;
    const CustomOp::Kernel note = [&](std::span<const Tensor> in, std::span<Tensor> out) {
      const float first = out[0].mutable_values<float>()[0] = in[0].values<float>()[0];
      const void*& address = addresses[first];
      if (address != nullptr && address != in[0].data()) ++counts.moves;
      address = in[0].data();
    };
    const auto prepare = [&](OpSetup& op) {
      op.Output(0, {});
      return CustomOp::Kernel(note);
    };
    const auto allocator = std::make_shared<CountingAllocator>();
    SessionOptions options{.threads = 1, .optimize = optimize};
    options.custom_ops = {{"Watch", "x: float32 -> first: float32", prepare}};
    const Session session = g.Load(options);
    internal::SessionAccess::Get(session)->environment().allocator = allocator.get();
    EXPECT_THAT(TryRun(session, {{"ones", Filled(1)}, {"threes", Filled(3)}}, {y}),
                Is(Scalar(expected)));
    counts.large_blocks = allocator->large_blocks;
    return counts;
  }

  static void ExpectNoCopies(const Model& model, int (*result)(int n)) {
    for (const bool optimize : {false, true}) {
      const Counts few = Count(model, kFew, static_cast<float>(result(kFew)), optimize);
      const Counts many = Count(model, kMany, static_cast<float>(result(kMany)), optimize);
      EXPECT_EQ(many.large_blocks, few.large_blocks);
      EXPECT_EQ(many.moves, few.moves);
    }
  }

  // A loop that starts with a sum of 0 and the feed of ones, and whose result is the sum.
  static Model Carrying(const Block::Body& body) {
    return [body](Block& top, int n, const Tensors& feeds) {
      return top.Loop(n, {top.Const(Scalar(0.0F)), feeds[0]}, {feeds[1]}, body)[0];
    };
  }

  // A loop that carries a list with room for a large element from each iteration, and has the feed
  // of ones and the feed of threes. Its result is the sum of the elements' first numbers.
  static Model Filling(const Block::Body& body) {
    return [body](Block& top, int n, const Tensors& feeds) {
      const Attributes floats = {{"element_dtype", DType::kFloat32}};
      const auto blank = top.Op("TensorListReserve", {Ints({kSize}), Scalar(kMany)}, floats);
      const auto list = top.Loop(n, {blank}, feeds, body)[0];
      const auto rows = top.Op("TensorListStack", {list, Ints({kSize})}, floats);
      return top.Op("Watch", {top.Op("Sum", {rows, Scalar(0)})});
    };
  }
};

INSTANTIATE_TEST_SUITE_P(Styles, PassThrough,
                         ::testing::Values(FlowStyle::kSwitch, FlowStyle::kIf, FlowStyle::kCase));

TEST_P(PassThrough, ACarriedTensor) {
  const auto body = [](Block& b, const Tensors& in) -> Tensors {
    return {Watch(b, in[1], in[2]), b.Conditional(IsFirst(b, in[0]), {in[2]}, Doubled, First)[0]};
  };
  ExpectNoCopies(Carrying(body), [](int n) { return 2 * n - 1; });
}

TEST_P(PassThrough, ACarriedTensorInNestedLoopsAndConditionals) {
  const auto branch = [](Block& b, const Tensors& in) {
    return b.Conditional(IsFirst(b, in[1]), {in[0]}, Doubled, First);
  };
  const auto inner = [&](Block& b, const Tensors& in) {
    return b.Conditional(IsFirst(b, in[0]), {in[1], in[2]}, branch, First);
  };
  const auto looping = [&](Block& b, const Tensors& in) {
    return b.Loop(3, {in[0]}, {in[1]}, inner);
  };
  const auto body = [&](Block& b, const Tensors& in) -> Tensors {
    return {Watch(b, in[1], in[2]),
            b.Conditional(IsEven(b, in[0]), {in[2], in[0]}, looping, First)[0]};
  };
  ExpectNoCopies(Carrying(body), [](int n) { return 2 * n - 1; });
}

TEST_P(PassThrough, ACarriedTensorThatIsReshaped) {
  const auto fold = [](Block& b, const Tensors& in) -> Tensors {
    return {b.Op("Reshape", {in[0], Ints({2, -1})})};
  };
  const auto body = [&](Block& b, const Tensors& in) -> Tensors {
    const auto folded = b.Conditional(IsEven(b, in[0]), {in[2]}, fold, fold)[0];
    return {Watch(b, in[1], in[2]), b.Op("Reshape", {folded, Ints({-1})})};
  };
  ExpectNoCopies(Carrying(body), [](int n) { return n; });
}

TEST_P(PassThrough, CarriedTensorsThatChangePlaces) {
  const Model model = [](Block& top, int n, const Tensors& feeds) {
    const auto body = [](Block& b, const Tensors& in) -> Tensors {
      return {Watch(b, Watch(b, in[1], in[2]), in[3]), in[3], in[2]};
    };
    return top.Loop(n, {top.Const(Scalar(0.0F)), feeds[0], feeds[1]}, {}, body)[0];
  };
  ExpectNoCopies(model, [](int n) { return 4 * n; });
}

TEST_P(PassThrough, AFeedOrAConstantThatABranchPicks) {
  const auto constant = [](Block& b, const Tensors&) -> Tensors {
    return {b.Op("Identity", {Filled(5)})};
  };
  const auto inner = [&](Block& b, const Tensors& in) -> Tensors {
    return {Watch(b, in[1], b.Conditional(IsEven(b, in[0]), {in[2]}, First, constant)[0])};
  };
  const auto body = [&](Block& b, const Tensors& in) -> Tensors {
    return {b.Loop(2, {in[1]}, {b.Op("Reshape", {in[3], Ints({kSize})})}, inner)[0], in[2]};
  };
  ExpectNoCopies(Carrying(body), [](int n) { return 8 * n; });
}

TEST_P(PassThrough, WhatTheLoopsConditionPicks) {
  const Model model = [](Block& top, int n, const Tensors& feeds) {
    const auto limit = [&](Block& b, const Tensors& in) -> Tensors {
      const auto picked = b.Conditional(IsEven(b, in[0]), {in[2], in[3]}, First, Second)[0];
      const auto one =
          b.Op("Cast", {b.Op("Sign", {b.Op("Watch", {picked})})}, {{"DstT", DType::kInt32}});
      return {b.Op("Mul", {one, Scalar(n)})};
    };
    const auto body = [](Block& b, const Tensors& in) -> Tensors {
      return {Watch(b, in[1], in[2]), b.Conditional(IsFirst(b, in[0]), {in[2]}, Doubled, First)[0]};
    };
    return top.Loop(limit, {top.Const(Scalar(0.0F)), feeds[0]}, {feeds[1]}, body)[0];
  };
  ExpectNoCopies(model, [](int n) { return 2 * n - 1; });
}

TEST_P(PassThrough, WhatTheIterationHasJustComputed) {
  const auto body = [](Block& b, const Tensors& in) -> Tensors {
    const auto next = b.Op("AddV2", {in[2], Scalar(1.0F)});
    return {Watch(b, Watch(b, in[1], in[2]), next),
            b.Conditional(IsEven(b, in[0]), {next}, First, First)[0]};
  };
  EXPECT_EQ(Count(Carrying(body), kMany, kMany * (kMany + 2), /*optimize=*/true).moves, 0);
}

TEST_P(PassThrough, ASharedTensorIsNotOverwritten) {
  // Fibonacci's numbers: 1, 3, 4, 7, 11, 18, 29.
  const Model model = [](Block& top, int n, const Tensors& feeds) {
    const auto body = [](Block& b, const Tensors& in) -> Tensors {
      const auto sum = b.Op("AddV2", {in[1], in[2]});
      return {b.Conditional(IsEven(b, in[0]), {in[2]}, First, First)[0], sum, sum};
    };
    const Tensors last = top.Loop(n, {feeds[0], feeds[1], feeds[1]}, {}, body);
    return Watch(top, Watch(top, top.Op("Watch", {last[0]}), last[1]), last[2]);
  };
  Count(model, 5, 18 + 29 + 29, /*optimize=*/true);
}

// These are given the iteration, the list, ones and threes.
Tensors WriteOnes(Block& b, const Tensors& in) {
  return {b.Op("TensorListSetItem", {in[1], in[0], in[2]})};
}
Tensors WriteThrees(Block& b, const Tensors& in) {
  return {b.Op("TensorListSetItem", {in[1], in[0], in[3]})};
}
Tensors WriteIfEven(Block& b, const Tensors& in) {
  return b.Conditional(IsEven(b, in[0]), in, WriteOnes, Second);
}

TEST_P(PassThrough, AListThatOneBranchWrites) {
  ExpectNoCopies(Filling(WriteIfEven), [](int n) { return n / 2; });
}

TEST_P(PassThrough, AListThatBothBranchesWrite) {
  const auto body = [](Block& b, const Tensors& in) {
    return b.Conditional(IsEven(b, in[0]), in, WriteOnes, WriteThrees);
  };
  ExpectNoCopies(Filling(body), [](int n) { return 2 * n; });
}

TEST_P(PassThrough, AListThatEachBranchTakesAsAnInputOfItsOwn) {
  const auto last = [](Block&, const Tensors& in) { return Tensors{in.back()}; };
  const auto body = [&](Block& b, Tensors in) {
    in.push_back(b.Op("Identity", {in[1]}));
    return b.Conditional(IsEven(b, in[0]), in, WriteOnes, last);
  };
  ExpectNoCopies(Filling(body), [](int n) { return n / 2; });
}

TEST_P(PassThrough, AListInNestedLoopsAndConditionals) {
  const auto inner = [](Block& b, const Tensors& in) {
    return b.Conditional(IsFirst(b, in[0]), {in[2], in[1], in[3]}, WriteIfEven, Second);
  };
  const auto looping = [&](Block& b, const Tensors& in) {
    return b.Loop(2, {in[1]}, {in[0], in[2]}, inner);
  };
  const auto body = [&](Block& b, const Tensors& in) {
    return b.Conditional(IsFirst(b, in[0]), in, WriteThrees, looping);
  };
  ExpectNoCopies(Filling(body), [](int n) { return 2 + n / 2; });
}

TEST_P(PassThrough, AListIsCopiedIfItIsStillNeeded) {
  const Model model = [](Block& top, int /*n*/, const Tensors& feeds) {
    const auto ones = top.Op("TensorListFromTensor", {feeds[0], Ints({})});
    const auto zero = top.Const(Scalar(0));
    const auto three = top.Op("Watch", {feeds[1]});
    const auto written = top.Conditional(top.Op("Greater", {three, Scalar(0.0F)}),
                                         {zero, ones, three}, WriteOnes, Second)[0];
    const auto first = [&](const std::string& list) {
      return top.Op("TensorListGetItem", {list, zero, Ints({})},
                    {{"element_dtype", DType::kFloat32}});
    };
    return top.Op("Sub", {first(written), first(ones)});
  };
  Count(model, 0, 3 - 1, /*optimize=*/true);
}

}  // namespace
}  // namespace runnel::testing

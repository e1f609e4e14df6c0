// Input past each limit is refused within 1 GB of address space.

#include <sys/resource.h>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

class Limits : public ::testing::Test {
 protected:
  void SetUp() override {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped = {1 << 30, before_.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }
  void TearDown() override { setrlimit(RLIMIT_AS, &before_); }

  Outcome Run(const std::string& fetch) const { return g_.Run({{"x", Scalar(1.0F)}}, {fetch}); }

  // `depth` functions, each of which calls the one before `calls` times.
  std::string Calls(int depth, int calls) {
    Graph leaf;
    Attribute callee = g_.Function("f0", {"x"}, leaf, {leaf.Op("Neg", {"x"})});
    for (int level = 1; level < depth; ++level) {
      Graph body;
      std::string y = "x";
      for (int i = 0; i < calls; ++i) y = body.Op("PartitionedCall", {y}, {{"f", callee}});
      callee = g_.Function("f" + std::to_string(level), {"x"}, body, {y});
    }
    return g_.Op("PartitionedCall", {"x"}, {{"f", callee}});
  }

  Graph g_;
  const std::string x_ = g_.Input("x");
  rlimit before_{};
};

TEST_F(Limits, BoundRank) {
  EXPECT_THAT(Run(g_.Op("Reshape", {x_, Ones({33}, DType::kInt32)})), FailsWith(HasSubstr("32")));
}

TEST_F(Limits, BoundTensorBytes) {
  EXPECT_THAT(Run(g_.Op("Fill", {Ints({1 << 20, 1 << 20}), x_})), FailsWith(HasSubstr("128 GiB")));
  EXPECT_THAT(Run(g_.Op("Fill", {Ints({1 << 30, 1 << 30, 1 << 30}), x_})),
              FailsWith(HasSubstr("limit")));
  EXPECT_THAT(Run(g_.Op("Fill", {Ints({1 << 30}), x_})), FailsWith(ErrorCode::kResourceExhausted));
}

TEST_F(Limits, BoundOutputs) {
  EXPECT_THAT(Run(g_.Op("Split", {Scalar(0), x_}, {{"num_split", 1 << 30}})),
              FailsWith(HasSubstr("100000")));
}

TEST_F(Limits, BoundTheNestingOfFunctions) {
  EXPECT_THAT(Run(Calls(100, 1)), FailsWith(HasSubstr("limit of 64")));
}

TEST_F(Limits, BoundTheInlinedSize) {
  EXPECT_THAT(Run(Calls(40, 2)), FailsWith(HasSubstr("limit of 1000000")));
}

TEST_F(Limits, BoundTheNestingOfLoops) {
  Graph never;
  const Attribute condition = g_.Function("never", {"x"}, never, {never.Const(Scalar(false))});
  Attribute inner = g_.Function("f", {"x"}, Graph(), {"x"});
  for (int level = 0; level < 100; ++level) {
    Graph body;
    inner = g_.Function("f" + std::to_string(level), {"x"}, body,
                        {body.Op("While", {"x"}, {{"cond", condition}, {"body", inner}})});
  }
  EXPECT_THAT(Run(g_.Op("PartitionedCall", {x_}, {{"f", inner}})),
              FailsWith(HasSubstr("limit of 64")));
}

TEST_F(Limits, DoNotBoundDepth) {
  std::string y = x_;
  for (int i = 0; i < 100'000; ++i) y = g_.Op("Neg", {y});
  EXPECT_THAT(Run(y), Is(Scalar(1.0F)));
}

}  // namespace
}  // namespace runnel::testing

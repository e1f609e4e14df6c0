#include <string>

#include "runnel/testing.h"
#include "tests/runtime/passes/steps.h"

namespace runnel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

class FuseActivations : public ::testing::Test {
 protected:
  Graph g;
  const std::string product = g.Op("MatMul", {g.Input("x"), Random({5, 12}, 1)});
  const Tensor x = Random({6, 5});
};

TEST_F(FuseActivations, TakesAProgramPastAReshape) {
  const auto heads = g.Op("Reshape", {product, Ints({2, 3, 4, 3})});
  const auto y = g.Op("Mul", {g.Op("Tanh", {heads}), Random({3}, 2)});
  EXPECT_THAT(Steps(g, x, {y}), ElementsAre("MatMul+Tanh+Mul"));
}

TEST_F(FuseActivations, TakesAProgramThatReadsTheProductTwice) {
  const auto y = g.Op("Mul", {product, g.Op("Sigmoid", {product})});
  EXPECT_THAT(Steps(g, x, {y}), ElementsAre("MatMul+Sigmoid+Mul"));
}

TEST_F(FuseActivations, NotIfAConstantVariesByRow) {
  const auto y = g.Op("Mul", {g.Op("Tanh", {product}), Random({6, 1}, 2)});
  EXPECT_THAT(Steps(g, x, {y}), UnorderedElementsAre("MatMul", "Tanh+Mul"));
}

TEST_F(FuseActivations, NotIfTheProductIsFetchedToo) {
  EXPECT_THAT(Steps(g, x, {product, g.Op("Tanh", {product})}),
              UnorderedElementsAre("MatMul", "Tanh"));
}

}  // namespace
}  // namespace runnel::testing

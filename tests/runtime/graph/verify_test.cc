// Each test makes a true graph lie, as a pass that edits nodes in place could.

#include "runtime/graph/verify.h"

#include <memory>
#include <string>

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "tests/runtime/graph/small_graph.h"

namespace runnel::internal {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Verifying : public SmallGraph {
 protected:
  Verifying() {
    const Attrs fused = {{"fusion", Attr::Native(std::make_shared<Fusion>())}};
    weights_ = graph_.AddConstant(*Value::Zeros(DType::kFloat32, {4, 8}));
    product_ = Add("BatchMatMulV2", {Input({3, 3, 4}), weights_, Input({3, 3, 8})}, fused).node;
    relu_ = Add("Relu", {product_->output()}).node;
    Finish({relu_->output()});
  }

  std::string Complaint() { return std::string(Verify(graph_, environment_).message()); }

  Port weights_;
  Node* product_;
  Node* relu_;
};

TEST_F(Verifying, IsOnInTests) { EXPECT_TRUE(VerifiesPasses()); }

TEST_F(Verifying, AcceptsTheTruthAndLessThanIt) {
  EXPECT_EQ(Complaint(), "");
  relu_->types[0].shape.reset();
  EXPECT_EQ(Complaint(), "");
}

TEST_F(Verifying, FindsAShapeThatTheOpDoesNotGive) {
  relu_->types[0].shape = Shape{9, 8};
  EXPECT_THAT(Complaint(),
              AllOf(HasSubstr("\"Relu\""), HasSubstr("claims float32[9,8] but is float32[3,3,8]")));
}

TEST_F(Verifying, FindsAShapeThatNothingSupports) {
  product_->types[0].shape.reset();
  EXPECT_THAT(Complaint(), HasSubstr("claims a shape"));
}

TEST_F(Verifying, FindsAnAddendBesideAPermutedResultOfTheSameShape) {
  product_->attrs.Set("transposes",
                      Attr::Native(std::make_shared<Transposes>(Transposes{.result = {1, 0, 2}})));
  EXPECT_THAT(Complaint(), HasSubstr("both an addend and a permuted result"));
}

TEST_F(Verifying, FindsAnAddendOrABiasOfAnotherShape) {
  product_->inputs[Fusion::kAddend].node->types[0].shape = Shape{9, 8};
  EXPECT_THAT(Complaint(), HasSubstr("the addend is [9,8]"));
  product_->attrs.Set("fusion",
                      Attr::Native(std::make_shared<Fusion>(Fusion{.bias = Value::Scalar(1.0F)})));
  EXPECT_THAT(Complaint(), HasSubstr("scale or bias is []"));
}

TEST_F(Verifying, FindsAnAttributeOfAnotherType) {
  product_->attrs.Set("fusion", Attr::Native(std::make_shared<Transposes>()));
  EXPECT_THAT(Complaint(), HasSubstr("is a Transposes, not a Fusion"));
}

TEST_F(Verifying, FindsPanelsThatReachAnOpThatReadsRows) {
  weights_.node->types[0].storage.panel_width = 4;
  EXPECT_EQ(Complaint(), "");
  Finish({Add("Neg", {weights_})});
  EXPECT_THAT(Complaint(), HasSubstr("cannot read input 0, which is float32[4,8] in panels of 4"));
}

TEST_F(Verifying, FindsAConstantThatIsNotAsItsTypeSays) {
  weights_.node->types[0].storage.element = DType::kBFloat16;
  EXPECT_THAT(Complaint(), HasSubstr("claims float32[4,8] as bfloat16 but holds float32[4,8]"));
}

TEST_F(Verifying, FindsAFalseReshape) {
  relu_->flags |= kReshapes;
  EXPECT_THAT(Complaint(), HasSubstr("claims to be a reshape"));
}

TEST_F(Verifying, FindsRewiringThatWasNotTidied) {
  relu_->inputs[0] = product_->inputs[Fusion::kAddend];
  EXPECT_THAT(Complaint(), HasSubstr("readers are stale"));
  product_->inputs[Fusion::kAddend] = relu_->output();
  EXPECT_THAT(Complaint(), HasSubstr("no earlier node"));
}

}  // namespace

}  // namespace runnel::internal

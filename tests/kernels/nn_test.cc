// The errors and quirks of kernels/nn. tests/oracle checks the ordinary results.

#include <algorithm>
#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(MatMul, NamesInnerSizesThatDiffer) {
  EXPECT_THAT(Op("MatMul").Run(Ones({2, 3}), Ones({4, 2})),
              FailsWith(HasSubstr("a is [2,3], b is [4,2]")));
}

TEST(Conv2D, NamesChannelsThatDiffer) {
  const Op conv("Conv2D", {{"strides", {1, 1, 1, 1}}, {"padding", "SAME"}});
  EXPECT_THAT(conv.Run(Ones({1, 2, 2, 3}), Ones({1, 1, 2, 1})),
              FailsWith(AllOf(HasSubstr("[1,2,2,3]"), HasSubstr("[1,1,2,1]"))));
}

TEST(Conv2D, RefusesAStrideOfZero) {
  const Op conv("Conv2D", {{"strides", {1, 0, 1, 1}}, {"padding", "SAME"}});
  EXPECT_THAT(conv.Run(Ones({1, 2, 2, 1}), Ones({1, 1, 1, 1})),
              FailsWith(HasSubstr("strides [1,0,1,1]")));
}

TEST(Conv2DBackpropInput, TakesHeightAndWidthAlone) {
  const Op spread("Conv2DBackpropInput", {{"strides", {1, 2, 2, 1}}, {"padding", "VALID"}});
  EXPECT_THAT(spread.Run(Ints({1, 4}), Floats({1, 2, 1, 1}, {1, 2}), Floats({1, 1, 2, 1}, {1, 10})),
              Is(Floats({1, 1, 4, 1}, {1, 2, 10, 20})));
}

TEST(Conv2DBackpropFilter, KeepsGroupsApart) {
  const Op gradient("Conv2DBackpropFilter", {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  EXPECT_THAT(gradient.Run(Floats({1, 1, 1, 4}, {1, 2, 3, 4}), Ints({1, 1, 2, 2}),
                           Floats({1, 1, 1, 2}, {1, 10})),
              Is(Floats({1, 1, 2, 2}, {1, 30, 2, 40})));
}

TEST(AvgPool, SkipsThePaddingOfAVastWindow) {
  const Op pool(
      "AvgPool",
      {{"ksize", {1, 1 << 30, 1 << 30, 1}}, {"strides", {1, 2, 2, 1}}, {"padding", "SAME"}});
  EXPECT_THAT(pool.Run(Iota({1, 2, 2, 1})), Is(Floats({1, 1, 1, 1}, {1.5})));
}

TEST(BatchNormWithGlobalNormalization, ScalesOnlyWhenAsked) {
  for (const bool scale : {false, true}) {
    const Op norm("BatchNormWithGlobalNormalization",
                  {{"variance_epsilon", 1.0}, {"scale_after_normalization", scale}});
    EXPECT_THAT(
        norm.Run(Floats({1, 1, 1, 1}, {7}), Floats({1}), Floats({3}), Floats({10}), Floats({2})),
        IsNear(Floats({1, 1, 1, 1}, {scale ? 16.0F : 13.0F})));
  }
}

TEST(FusedBatchNorm, KeepsTheSignUnderAnInfiniteScale) {
  const Op norm("FusedBatchNorm", {{"is_training", false}});
  EXPECT_THAT(norm.Run(Floats({1, 1, 2, 1}, {3, 1}), Floats({INFINITY}), Floats({0}), Floats({2}),
                       Floats({1})),
              Is(Floats({1, 1, 2, 1}, {INFINITY, -INFINITY})));
}

TEST(FusedBatchNorm, WantsVectorsEvenWhereTrainingIgnoresThem) {
  const Op norm("FusedBatchNorm", {{"is_training", true}});
  EXPECT_THAT(norm.Run(Ones({1, 2, 2, 1}), Ones({1}), Ones({1}), Ones({0}), Ones({0})), Succeeds());
  EXPECT_THAT(norm.Run(Ones({1, 2, 2, 1}), Ones({1}), Ones({1}), Ones({1}), Ones({2, 1})),
              FailsWith(HasSubstr("variance")));
}

TEST(Softmax, GivesMaskedLogitsExactlyNothing) {
  for (const int64_t columns : {3, 40}) {
    Tensor logits(DType::kFloat32, {columns});
    Tensor expected(DType::kFloat32, {columns});
    std::ranges::fill(logits.mutable_values<float>(), -1e9F);
    logits.mutable_values<float>()[0] = -INFINITY;
    logits.mutable_values<float>()[1] = 5;
    expected.mutable_values<float>()[1] = 1;
    EXPECT_THAT(Op("Softmax").Run(logits), Is(expected));
  }
}

TEST(QuantizeAndDequantize, RoundsTiesToEvenWithinItsRange) {
  const Op op("QuantizeAndDequantize",
              {{"num_bits", 3}, {"range_given", true}, {"input_min", -2.0}, {"input_max", 1.0}});
  EXPECT_THAT(op.Run(Floats({-9, -0.75, 0.25, 0.3, 9})), Is(Floats({-2, -1, 0, 0.5, 1.5})));
}

TEST(QuantizeAndDequantize, TakesARangeForEachPositionAlongAnAxis) {
  const Op op("QuantizeAndDequantizeV4", {{"num_bits", 3}, {"range_given", true}, {"axis", 0}});
  EXPECT_THAT(op.Run(Floats({2, 2}, {0.6, -9, 0.6, -9}), Floats({-2, -4}), Floats({1, 1})),
              Is(Floats({2, 2}, {0.5, -2, 1, -4})));
}

TEST(QuantizeAndDequantize, RefusesARangeThatIsBackToFront) {
  EXPECT_THAT(Op("QuantizeAndDequantizeV2", {{"range_given", true}})
                  .Run(Ones({2}), Scalar(1.0F), Scalar(-1.0F)),
              FailsWith(HasSubstr("must not be above input_max")));
}

TEST(Einsum, NamesALabelThatNoInputHas) {
  EXPECT_THAT(Op("Einsum", {{"equation", "ij->ik"}}).Run(Ones({2, 2})),
              FailsWith(HasSubstr("\"k\"")));
}

TEST(SparseSoftmaxCrossEntropyWithLogits, RefusesALabelThatIsNoClass) {
  EXPECT_THAT(Op("SparseSoftmaxCrossEntropyWithLogits").Run(Ones({1, 3}), Ints({3})),
              FailsWith(HasSubstr("index 3")));
}

}  // namespace
}  // namespace runnel::testing

// The errors and quirks of kernels/statistics. tests/oracle checks the ordinary results.

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// TensorFlow no longer runs this first version, which old files have.
TEST(RandomPoisson, GivesZeroAtARateOfZero) {
  EXPECT_THAT(Op("RandomPoisson").Run(Ints({2}), Scalar(0.0F)), Is(Floats({0, 0})));
}

TEST(RandomPoissonV2, SaturatesAtARateBeyondItsType) {
  EXPECT_THAT(Op("RandomPoissonV2", {{"dtype", DType::kInt32}}).Run(Ints({1}), Scalar(1e30)),
              Is(Ints({INT32_MAX})));
}

TEST(HistogramFixedWidth, RefusesAnEmptyRange) {
  EXPECT_THAT(Op("HistogramFixedWidth").Run(Ones({2}), Floats({1, 1}), Scalar(3)),
              FailsWith(HasSubstr("is empty")));
}

}  // namespace
}  // namespace runnel::testing

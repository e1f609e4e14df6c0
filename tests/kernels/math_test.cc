// The errors and quirks of kernels/math. tests/oracle checks the ordinary results.

#include <cmath>
#include <limits>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(AddV2, NamesShapesThatDoNotBroadcast) {
  EXPECT_THAT(Op("AddV2").Run(Ones({2, 3}), Ones({4})),
              FailsWith(AllOf(HasSubstr("[2,3]"), HasSubstr("[4]"))));
}

TEST(Mean, OfNoComplexNumbersIsZero) {
  EXPECT_THAT(Op("Mean").Run(Tensor(DType::kComplex64, {0}), Scalar(0)),
              Is(Tensor(DType::kComplex64, {})));
}

TEST(AddV2, WrapsIntegers) {
  EXPECT_THAT(Op("AddV2").Run(Ints({INT32_MAX}), Ints({1})), Is(Ints({INT32_MIN})));
}

TEST(AccumulateNV2, AddsItsInputs) {
  EXPECT_THAT(Op("AccumulateNV2").Run(Ints({1}), Ints({2}), Ints({4})), Is(Ints({7})));
}

TEST(FloorDiv, RefusesAnIntegerZero) {
  EXPECT_THAT(Op("FloorDiv").Run(Ints({1, 2}), Ints({1, 0})),
              FailsWith(HasSubstr("division by zero")));
}

TEST(FloorDiv, WrapsTheOneQuotientThatOverflows) {
  EXPECT_THAT(Op("FloorDiv").Run(Longs({INT64_MIN}), Longs({-1})), Is(Longs({INT64_MIN})));
  EXPECT_THAT(Op("FloorMod").Run(Longs({INT64_MIN}), Longs({-1})), Is(Longs({0})));
}

TEST(Cast, GivesTheLowestIntegerForAFloatThatDoesNotFit) {
  EXPECT_THAT(Op("Cast", {{"DstT", DType::kInt32}}).Run(Floats({NAN, 1e20F, -2.9F})),
              Is(Ints({INT32_MIN, INT32_MIN, -2})));
}

TEST(Cast, RoundsTowardZeroWhenToldToTruncate) {
  const Tensor x = Doubles({1 - 1e-12});
  EXPECT_THAT(Op("Cast", {{"DstT", DType::kFloat32}}).Run(x), Is(Floats({1})));
  EXPECT_THAT(Op("Cast", {{"DstT", DType::kFloat32}, {"Truncate", true}}).Run(x),
              Is(Floats({std::nextafter(1.0F, 0.0F)})));
}

TEST(Mean, DoesNotWrapNarrowIntegers) {
  EXPECT_THAT(Op("Mean").Run(Of<uint8_t>({2}, {200, 250}), Scalar(0)), Is(Scalar<uint8_t>(225)));
}

TEST(Sum, RefusesAnAxisPastTheRank) {
  EXPECT_THAT(Op("Sum").Run(Ones({2}), Scalar(1)), FailsWith(HasSubstr("axis 1")));
}

TEST(TopK, GivesTiesToTheFirstIndex) {
  EXPECT_THAT(Op("TopK", {{"k", 3}}).Outputs(2).Run(Floats({1, 5, 1, 5})),
              Yields({Floats({5, 5, 1}), Ints({1, 3, 0})}));
}

TEST(SegmentSum, RefusesIdsThatDecrease) {
  EXPECT_THAT(Op("SegmentSum").Run(Ones({3}), Ints({0, 2, 1})),
              FailsWith(HasSubstr("1 follows 2")));
}

TEST(Range, RefusesALengthPastTheLimit) {
  EXPECT_THAT(Op("Range").Run(Scalar(INT64_MIN), Scalar(INT64_MAX), Scalar<int64_t>(1)),
              FailsWith(ErrorCode::kResourceExhausted));
}

}  // namespace
}  // namespace runnel::testing

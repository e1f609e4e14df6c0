// The errors and quirks of kernels/image. tests/oracle checks the ordinary results.

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

TEST(ResizeArea, WeighsPixelsByHowMuchOfThemIsCovered) {
  EXPECT_THAT(Op("ResizeArea").Run(Floats({1, 1, 3, 1}, {0, 3, 6}), Ints({1, 2})),
              IsNear(Floats({1, 1, 2, 1}, {1, 5})));
}

TEST(ScaleAndTranslate, RefusesAScaleThatIsNotPositive) {
  EXPECT_THAT(
      Op("ScaleAndTranslate").Run(Ones({1, 2, 2, 1}), Ints({2, 2}), Floats({1, 0}), Floats({0, 0})),
      FailsWith(HasSubstr("must be positive")));
}

TEST(MaxPoolWithArgmax, GivesATieToTheFirst) {
  EXPECT_THAT(Op("MaxPoolWithArgmax",
                 {{"ksize", {1, 1, 3, 1}}, {"strides", {1, 1, 1, 1}}, {"padding", "VALID"}})
                  .Outputs(2)
                  .Run(Floats({1, 1, 3, 1}, {0, 2, 2})),
              Yields({Floats({1, 1, 1, 1}, {2}), Of<int64_t>({1, 1, 1, 1}, {1})}));
}

}  // namespace
}  // namespace runnel::testing

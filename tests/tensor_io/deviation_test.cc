#include "tensor_io/deviation.h"

#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

io::Deviation Between(const Tensor& actual, const Tensor& reference) {
  io::Deviation deviation;
  deviation.Add(actual, reference);
  return deviation;
}

TEST(Deviation, IsTheNormOfTheDifferenceOverThatOfTheReference) {
  io::Deviation deviation = Between(Floats({3}), Floats({3}));
  deviation.Add(Floats({5}), Floats({4}));
  EXPECT_EQ(deviation.relative_error(), 0.2);
  EXPECT_EQ(deviation.agreement(), std::nullopt);
  EXPECT_EQ(Between(Floats({0}), Floats({0})).relative_error(), 0);
}

TEST(Deviation, AllowsOnlyTheReferencesOwnNansAndInfinities) {
  EXPECT_EQ(Between(Floats({NAN, INFINITY, 3}), Floats({NAN, INFINITY, 2})).relative_error(), 0.5);
  EXPECT_EQ(Between(Floats({NAN, 1}), Floats({1, 1})).relative_error(), INFINITY);
  EXPECT_EQ(Between(Floats({INFINITY}), Floats({-INFINITY})).relative_error(), INFINITY);
}

TEST(Deviation, CountsTopClassesOrElseEqualElements) {
  EXPECT_EQ(Between(Floats({2, 2}, {1, 2, 4, 3}), Floats({2, 2}, {0, 9, 3, 4})).agreement(), 0.5);
  EXPECT_EQ(Between(Strings({"a", "b"}), Strings({"a", "c"})).agreement(), 0.5);
  EXPECT_EQ(Between(Ints({1, 2}), Ints({1, 2})).relative_error(), std::nullopt);
}

TEST(Deviation, FindsNothingInCommonBetweenTwoShapes) {
  EXPECT_EQ(Between(Ones({1, 2}), Ones({2, 2})).relative_error(), INFINITY);
  EXPECT_EQ(Between(Ints({1}), Ints({1, 1})).agreement(), 0);
}

}  // namespace
}  // namespace runnel::testing

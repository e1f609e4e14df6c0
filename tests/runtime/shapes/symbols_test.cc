#include "runtime/shapes/symbols.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <optional>

namespace runnel::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

TEST(Size, DividesOnlyWithoutARemainder) {
  const Size a = Size::Symbol(0);
  const Size b = Size::Symbol(1);
  EXPECT_EQ(((a + b) * (a + 1) * 6 / (2 * a + 2)).ToString(), "3*s1+3*s0");
  EXPECT_FALSE((a * b / (a + 1)).known());
  EXPECT_FALSE((3 * a / 2).known());
  EXPECT_FALSE((a / 0).known());
}

TEST(Size, IsUnknownPastItsLimits) {
  EXPECT_FALSE((Size(INT64_MAX) + 1).known());
  Size power = Size::Symbol(0) + 1;
  for (int i = 0; i < 10; ++i) power = power * power;
  EXPECT_FALSE(power.known());
  EXPECT_EQ((Size::Symbol(0) * 4).Evaluate([](int) { return INT64_MAX; }), std::nullopt);
}

class SymbolsTest : public ::testing::Test {
 protected:
  Size Fresh(std::optional<int64_t> example) {
    const Size size = symbols_.Read(symbols_.Label(Size::Unknown()));
    if (example) symbols_.SetExample(*size.symbol(), *example);
    return size;
  }

  Symbols symbols_;
};

TEST_F(SymbolsTest, AssumesWhatHoldsForTheExamples) {
  const Size past = Fresh(31);
  const Size mask = Fresh(32);
  EXPECT_FALSE(symbols_.Equal(mask, past));
  EXPECT_THAT(symbols_.conditions(), IsEmpty());
  EXPECT_TRUE(symbols_.Equal(mask, past + 1));
  EXPECT_THAT(symbols_.conditions(), UnorderedElementsAre(mask - past - 1, past + 1 - mask));
  EXPECT_EQ(symbols_.Label(mask), symbols_.Label(past + 1));
}

TEST_F(SymbolsTest, KeepsTheSideOfABoundThatTheExampleIsOn) {
  const Size length = Fresh(600);
  EXPECT_EQ(symbols_.AtLeast(length + 1, 1), true);
  EXPECT_EQ(symbols_.AtLeast(512, length), false);
  EXPECT_THAT(symbols_.conditions(), ElementsAre(length - 513));
}

TEST_F(SymbolsTest, AssumesNothingWithoutAnExample) {
  const Size found = Fresh(std::nullopt);
  EXPECT_FALSE(symbols_.Equal(found, Fresh(3)));
  EXPECT_EQ(symbols_.AtLeast(found, 1), std::nullopt);
  EXPECT_THAT(symbols_.conditions(), IsEmpty());
}

}  // namespace
}  // namespace runnel::internal

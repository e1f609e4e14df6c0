#include "core/value.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

namespace runnel::internal {
namespace {

TEST(Value, IsExclusiveOnlyWhileNothingSharesIt) {
  const Value value = *Value::Zeros(DType::kFloat32, {4});
  EXPECT_TRUE(value.exclusive());
  {
    const Value view = value.View(DType::kFloat32, {2}, 8);
    EXPECT_FALSE(value.exclusive());
  }
  EXPECT_TRUE(value.exclusive());
  EXPECT_FALSE(Value::Borrow(DType::kFloat32, {4}, value.data()).exclusive());
}

TEST(Value, CopiesStrings) {
  const Value original = Value::Scalar(std::string(100, 'a'));
  const Value copy = *original.Copy();
  EXPECT_TRUE(Identical(original, copy));
  copy.data<std::string>()->clear();
  EXPECT_EQ(original.data<std::string>()->size(), 100);
}

TEST(CheckShape, RefusesSizesThatOverflowEvenIfEmpty) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_TRUE(CheckShape(DType::kFloat32, {0, kHuge}).ok());
  EXPECT_FALSE(CheckShape(DType::kFloat32, {0, kHuge, kHuge}).ok());
  EXPECT_FALSE(CheckShape(DType::kFloat32, {kHuge}).ok());
  EXPECT_FALSE(CheckShape(DType::kFloat32, {-1}).ok());
}

TEST(Float16, RoundTripsEveryNumber) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const auto wide = static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
    if (std::isnan(wide)) continue;
    ASSERT_EQ(Float16(wide).bits, bits);
  }
}

TEST(Float16, RoundsTiesToEven) {
  EXPECT_EQ(static_cast<float>(Float16(2049.0F)), 2048);
  EXPECT_EQ(static_cast<float>(Float16(2051.0F)), 2052);
  EXPECT_EQ(static_cast<float>(Float16(65520.0F)), INFINITY);
  EXPECT_EQ(static_cast<float>(BFloat16(257.0F)), 256);
  EXPECT_EQ(static_cast<float>(BFloat16(259.0F)), 260);
}

}  // namespace
}  // namespace runnel::internal

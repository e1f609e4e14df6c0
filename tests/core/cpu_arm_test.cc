#include "core/cpu_arm.h"

#include <gtest/gtest.h>

#include <cstdint>

namespace runnel::internal {
namespace {

// The bits are those of Linux's asm/hwcap.h.
TEST(Isa, EachLevelOfDotProductsNeedsThoseBefore) {
  constexpr uint64_t kAll = ~uint64_t{0};
  EXPECT_EQ(IsaOf({kAll ^ (1 << 20), kAll}), Isa::kNeon);     // ASIMDDP.
  EXPECT_EQ(IsaOf({kAll, kAll ^ (1 << 14)}), Isa::kNeonDot);  // BF16.
  EXPECT_EQ(IsaOf({1 << 20, 1 << 14}), Isa::kNeonBf16);
}

}  // namespace
}  // namespace runnel::internal

#include "core/cpu_x86.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>

namespace runnel::internal {
namespace {

Isa IsaWithout(uint32_t CpuFeatures::* word, int bit) {
  CpuFeatures features = {~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
  features.*word &= ~(1U << bit);
  return IsaOf(features);
}

// The levels are those of the x86-64 psABI.
TEST(Isa, Avx2NeedsAllOfLevel3) {
  for (const int bit : {12, 22, 26, 27, 28, 29})  // FMA, MOVBE, XSAVE, OSXSAVE, AVX, F16C.
    EXPECT_EQ(IsaWithout(&CpuFeatures::basic, bit), Isa::kSse42) << bit;
  for (const int bit : {3, 5, 8})  // BMI1, AVX2, BMI2.
    EXPECT_EQ(IsaWithout(&CpuFeatures::structured, bit), Isa::kSse42) << bit;
  EXPECT_EQ(IsaWithout(&CpuFeatures::extended, 5), Isa::kSse42);  // LZCNT.
  for (const int bit : {1, 2})
    EXPECT_EQ(IsaWithout(&CpuFeatures::saved_registers, bit), Isa::kSse42) << bit;
}

TEST(Isa, Avx512NeedsAllOfLevel4AndNoMore) {
  for (const int bit : {16, 17, 28, 30, 31})  // F, DQ, CD, BW, VL.
    EXPECT_EQ(IsaWithout(&CpuFeatures::structured, bit), Isa::kAvx2) << bit;
  for (const int bit : {5, 6, 7})
    EXPECT_EQ(IsaWithout(&CpuFeatures::saved_registers, bit), Isa::kAvx2) << bit;
  EXPECT_EQ(IsaWithout(&CpuFeatures::structured, 21), Isa::kAmx);  // IFMA.
}

TEST(Isa, EachLevelOfDotProductsNeedsThoseBefore) {
  EXPECT_EQ(IsaWithout(&CpuFeatures::structured_c, 11), Isa::kAvx512);     // VNNI.
  EXPECT_EQ(IsaWithout(&CpuFeatures::structured_1, 5), Isa::kAvx512Vnni);  // BF16.
  for (const int bit : {22, 24, 25})  // AMX's BF16, TILE and INT8.
    EXPECT_EQ(IsaWithout(&CpuFeatures::structured_d, bit), Isa::kAvx512Bf16) << bit;
  for (const int bit : {17, 18})
    EXPECT_EQ(IsaWithout(&CpuFeatures::saved_registers, bit), Isa::kAvx512Bf16) << bit;
}

}  // namespace
}  // namespace runnel::internal

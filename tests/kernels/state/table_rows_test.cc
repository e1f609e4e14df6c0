#include "kernels/state/table_rows.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

#include "allocator/block_pool.h"

namespace runnel::internal {
namespace {

// Puts and erases at random, in phases that grow and empty the table, beside a std::map.
template <class T>
void CompareWithAMap(T (*make)(uint32_t)) {
  const auto blocks = std::make_shared<BlockPool>();
  {
    TableRows rows({kDTypeOf<T>, 2}, {kDTypeOf<T>, 1}, blocks);
    std::map<uint32_t, T> expected;
    std::mt19937 random(1);
    const auto key_of = [&](uint32_t n) { return Value::Of<T>({2}, {{make(n % 7), make(n / 7)}}); };
    for (int step = 0; step < 20'000; ++step) {
      const uint32_t n = random() % 300;
      if (random() % 20 < (step / 2000 % 2 == 0 ? 15 : 1)) {
        const Value value = Value::Scalar(expected[n] = make(random()));
        ASSERT_TRUE(rows.Reserve(key_of(n), value).ok());
        rows.Put(key_of(n), value, 0);
      } else {
        expected.erase(n);
        rows.Erase(key_of(n), 0);
      }
      rows.Shrink();
      ASSERT_EQ(rows.size(), expected.size());
      const uint32_t other = random() % 300;
      const int64_t row = rows.Find(key_of(other), 0);
      ASSERT_EQ(row != TableRows::kAbsent, expected.contains(other));
      if (row == TableRows::kAbsent) continue;
      ASSERT_EQ(rows.values().data<T>()[row], expected[other]);
    }
  }
  EXPECT_EQ(blocks->stats().in_use, 0);
}

TEST(TableRows, HoldIntegersAsAMapDoes) {
  CompareWithAMap<int64_t>([](uint32_t n) { return int64_t{n} << 20; });
}

TEST(TableRows, HoldStringsAsAMapDoes) {
  CompareWithAMap<std::string>([](uint32_t n) { return std::string(n % 50, 'x'); });
}

}  // namespace
}  // namespace runnel::internal

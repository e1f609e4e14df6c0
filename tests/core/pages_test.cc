#include "core/pages.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdint>
#include <string>

namespace runnel::internal {
namespace {

TEST(DropPages, ClearsWholePagesAndSparesTheirNeighbours) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  std::string memory(5 * page, 'x');
  const size_t boundary = page - reinterpret_cast<uintptr_t>(memory.data()) % page;
  std::string expected = memory;

  DropPages(std::string_view(memory).substr(boundary + 1, 2 * page - 2));
  EXPECT_EQ(memory, expected);

  DropPages(std::string_view(memory).substr(boundary + 1, 3 * page));
  EXPECT_EQ(memory, expected.replace(boundary + page, 2 * page, 2 * page, '\0'));
}

}  // namespace
}  // namespace runnel::internal

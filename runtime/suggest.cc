#include "runtime/suggest.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace runnel::internal {
namespace {

// Comparing takes the product of the lengths, and nobody mistypes a name this long.
constexpr size_t kMaxSuggestedLength = 256;

// Levenshtein's, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t change = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestAmong(std::string_view name, std::span<const std::string_view> candidates) {
  if (name.size() > kMaxSuggestedLength) return "";
  std::string_view best;
  size_t bound = std::max<size_t>(2, name.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (std::max(name.size(), candidate.size()) - std::min(name.size(), candidate.size()) >= bound)
      continue;
    if (const size_t distance = EditDistance(name, candidate); distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : absl::StrCat("; did you mean \"", best, "\"?");
}

}  // namespace runnel::internal

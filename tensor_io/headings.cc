#include "tensor_io/headings.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "tensor_io/cells.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

constexpr int64_t kUnnumbered = -1;

// The number after `name` in `heading`, or none if that is another's heading.
std::optional<int64_t> NumberAfter(std::string_view heading, std::string_view name, bool any_case) {
  heading = Trim(absl::StripPrefix(Trim(heading), "# "));  // NumPy writes a header as a comment.
  if (!(any_case ? absl::StartsWithIgnoreCase(heading, name) : heading.starts_with(name)))
    return std::nullopt;
  heading.remove_prefix(name.size());
  if (heading.empty()) return kUnnumbered;
  uint32_t number = 0;
  if (absl::ConsumePrefix(&heading, ".") && std::ranges::all_of(heading, absl::ascii_isdigit) &&
      absl::SimpleAtoi(heading, &number)) {
    return number;
  }
  return std::nullopt;
}

struct Claim {
  int64_t number;
  size_t column;
};

// Columns with no numbers stay in the file's order. pandas numbers repeats as "x", "x.1", "x.2".
std::vector<size_t> InOrder(std::vector<Claim> claims, const std::string& name) {
  std::ranges::stable_sort(claims, {}, &Claim::number);
  std::vector<size_t> columns;
  for (size_t i = 0; i < claims.size(); ++i) {
    columns.push_back(claims[i].column);
    if (i == 0 || claims.back().number == kUnnumbered) continue;
    const int64_t before = std::max<int64_t>(claims[i - 1].number, 0);
    if (claims[i].number <= before) Refuse("two columns stand for \"", name, ".", before, "\"");
    if (claims[i].number > before + 1)
      Refuse("no column is headed \"", name, ".", before + 1, "\"");
  }
  return columns;
}

}  // namespace

bool Heads(std::string_view heading, std::string_view name) {
  return NumberAfter(heading, name, true).has_value();
}

std::vector<std::vector<size_t>> ColumnsByName(std::span<const std::string> headings,
                                               std::span<const std::string> names) {
  std::vector<std::vector<size_t>> columns(names.size());
  std::vector<bool> taken(headings.size());
  for (const bool any_case : {false, true}) {
    std::vector<std::vector<Claim>> claims(names.size());
    for (size_t column = 0; column < headings.size(); ++column) {
      // "tokens.0" is an input of that name before it is the first column of "tokens".
      std::optional<std::pair<int64_t, size_t>> best;
      for (size_t i = 0; i < names.size() && !taken[column]; ++i) {
        const std::optional<int64_t> number = NumberAfter(headings[column], names[i], any_case);
        if (number && columns[i].empty() && (!best || *number < best->first)) best = {*number, i};
      }
      if (!best) continue;
      claims[best->second].push_back({best->first, column});
      taken[column] = true;
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (!claims[i].empty()) columns[i] = InOrder(std::move(claims[i]), names[i]);
    }
  }
  return columns;
}

}  // namespace runnel::io

#include "tensor_io/cells.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {
namespace {

// "1,234" might be a thousand and more, while "0,234" and "1,5" cannot be.
bool MayBeGrouped(std::string_view number) {
  number.remove_prefix(number.find_first_of("0123456789,"));
  const size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() == comma + 4 && number[0] != '0' &&
         std::ranges::all_of(number.substr(comma + 1), absl::ascii_isdigit);
}

}  // namespace

std::string_view Trim(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (!cell.empty() && is_plain(cell.front()) && is_plain(cell.back())) return cell;
  do {
    cell = absl::StripAsciiWhitespace(cell);
  } while (absl::ConsumePrefix(&cell, kNoBreakSpace) || absl::ConsumeSuffix(&cell, kNoBreakSpace));
  return cell;
}

std::optional<Number> NumberIn(std::string_view cell) {
  if (const std::optional<Number> plain = ParseNumber(cell)) return plain;
  return ParseNumber(absl::StrReplaceAll(Trim(cell), {{",", "."}, {"\u2212", "-"}}));
}

bool IsWord(std::string_view cell) {
  constexpr std::string_view kMissing[] = {"", "na", "n/a", "<na>", "null", "none", "#n/a", "?"};
  cell = Trim(cell);
  return !NumberIn(cell) && cell.find_first_of("0123456789+-.") != 0 &&
         std::ranges::count(kMissing, absl::AsciiStrToLower(cell)) == 0;
}

std::string Quoted(std::string_view cell) {
  constexpr size_t kMaxShownBytes = 40;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(cell.substr(0, kMaxShownBytes)), "\"");
}

void StoreCell(const std::string& cell, Tensor& tensor, size_t i) {
  if (tensor.dtype() == DType::kString) {
    ExpectUtf8(cell);
    tensor.mutable_values<std::string>()[i] = cell;
  } else if (const std::optional<Number> number = NumberIn(cell)) {
    SetNumber(tensor, i, *number);
  } else if (Trim(cell).empty()) {
    Refuse("a cell is empty; write nan for a missing value");
  } else {
    Refuse(Quoted(cell), " is not a plain number");
  }
}

void DecimalMarks::See(std::string_view cell, int64_t line) {
  const bool new_comma = !comma_is_decimal_ && cell.find(',') != std::string_view::npos;
  const bool new_point = point_.empty() && cell.find('.') != std::string_view::npos;
  if (!(new_comma || new_point) || !NumberIn(cell)) return;
  std::string& first = new_comma ? comma_ : point_;
  if (first.empty()) first = absl::StrCat(Quoted(cell), " on line ", line);
  if (new_comma) comma_is_decimal_ = !MayBeGrouped(Trim(cell));
}

void DecimalMarks::Check() const {
  if (comma_.empty()) return;
  if (!point_.empty()) {
    Refuse(comma_, " and ", point_,
           " use different marks; save numbers with no thousands separator");
  }
  if (!comma_is_decimal_) {
    Refuse(comma_,
           " may have a decimal comma or a thousands separator; save numbers with a decimal "
           "point and no separator");
  }
}

}  // namespace runnel::io

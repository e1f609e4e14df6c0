#include "runtime/shapes/size.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace runnel::internal {
namespace {

// Real models stay far below these, and a hostile one could square a polynomial again and again.
constexpr size_t kMaxTerms = 32;
constexpr size_t kMaxDegree = 8;

}  // namespace

Size::Size(int64_t constant) { Add({}, constant); }

Size Size::Symbol(int symbol) {
  Size size;
  size.Add({symbol}, 1);
  return size;
}

Size Size::Unknown() {
  Size size;
  size.known_ = false;
  return size;
}

void Size::Add(const Factors& factors, int64_t coefficient) {
  if (!known_ || coefficient == 0) return;
  int64_t& sum = terms_[factors];
  if (__builtin_add_overflow(sum, coefficient, &sum) || sum == INT64_MIN ||
      factors.size() > kMaxDegree || terms_.size() > kMaxTerms) {
    known_ = false;
    terms_.clear();
  } else if (sum == 0) {
    terms_.erase(factors);
  }
}

std::optional<int64_t> Size::constant() const {
  if (!known_ || (!terms_.empty() && !terms_.rbegin()->first.empty())) return std::nullopt;
  return terms_.empty() ? 0 : terms_.begin()->second;
}

std::optional<int> Size::symbol() const {
  if (terms_.size() != 1) return std::nullopt;
  const auto& [factors, coefficient] = *terms_.begin();
  return factors.size() == 1 && coefficient == 1 ? std::optional(factors[0]) : std::nullopt;
}

std::set<int> Size::symbols() const {
  std::set<int> all;
  for (const auto& [factors, coefficient] : terms_) all.insert(factors.begin(), factors.end());
  return all;
}

bool Size::NeverNegative() const {
  return known_ && std::ranges::all_of(terms_, [](const auto& term) { return term.second > 0; });
}

Size Size::Substitute(absl::FunctionRef<Size(int)> replacement) const {
  Size sum = known_ ? Size() : Unknown();
  for (const auto& [factors, coefficient] : terms_) {
    Size term = coefficient;
    for (const int factor : factors) term = term * replacement(factor);
    sum = sum + term;
  }
  return sum;
}

std::optional<int64_t> Size::Evaluate(absl::FunctionRef<int64_t(int)> value) const {
  int64_t sum = 0;
  for (const auto& [factors, coefficient] : terms_) {
    int64_t term = coefficient;
    for (const int factor : factors) {
      if (__builtin_mul_overflow(term, value(factor), &term)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, term, &sum)) return std::nullopt;
  }
  return known_ ? std::optional(sum) : std::nullopt;
}

Size Size::SolveFor(int symbol) const {
  for (const Size& solution : {Symbol(symbol) - *this, Symbol(symbol) + *this}) {
    if (!solution.symbols().contains(symbol)) return solution;
  }
  return Unknown();
}

std::string Size::ToString() const {
  if (terms_.empty()) return known_ ? "0" : "?";
  std::string text;
  for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
    const auto& [factors, coefficient] = *term;
    const bool plain = std::abs(coefficient) == 1 && !factors.empty();
    if (coefficient < 0 || !text.empty()) text += coefficient < 0 ? '-' : '+';
    if (!plain) absl::StrAppend(&text, std::abs(coefficient));
    for (const int& factor : factors)
      absl::StrAppend(&text, plain && &factor == factors.data() ? "s" : "*s", factor);
  }
  return text;
}

Size operator+(const Size& a, const Size& b) {
  Size sum = b.known_ ? a : b;
  for (const auto& [factors, coefficient] : b.terms_) sum.Add(factors, coefficient);
  return sum;
}

Size operator*(const Size& a, const Size& b) {
  if (!a.known_ || !b.known_) return Size::Unknown();
  Size product;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Size::Factors factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      int64_t coefficient = 0;
      if (__builtin_mul_overflow(x, y, &coefficient)) return Size::Unknown();
      product.Add(factors, coefficient);
    }
  }
  return product;
}

Size operator/(Size a, const Size& b) {
  if (b.terms_.empty()) return Size::Unknown();
  const auto& [divisor, y] = *b.terms_.rbegin();
  Size quotient;
  while (quotient.known_ && !a.terms_.empty()) {
    const auto& [factors, x] = *a.terms_.rbegin();
    if (x % y != 0 || !std::ranges::includes(factors, divisor)) return Size::Unknown();
    Size::Factors rest;
    std::ranges::set_difference(factors, divisor, std::back_inserter(rest));
    Size term;
    term.Add(rest, x / y);
    quotient = quotient + term;
    a = a - term * b;
  }
  return a.known_ ? quotient : a;
}

bool operator<(const Size& a, const Size& b) {
  return std::tie(a.known_, a.terms_) < std::tie(b.known_, b.terms_);
}

Size Product(std::span<const Size> sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = product * size;
  return product;
}

}  // namespace runnel::internal

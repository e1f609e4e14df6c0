#ifndef RUNNEL_RUNTIME_SHAPES_SIZE_H_
#define RUNNEL_RUNTIME_SHAPES_SIZE_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

namespace runnel::internal {

// An integer that may be known only in terms of others: a polynomial in numbered symbols, each of
// which stands for a size, and so is not negative. Or else it is unknown, as is whatever is
// computed from it, and whatever would overflow or grow too long.
class Size {
 public:
  Size(int64_t constant = 0);  // NOLINT(google-explicit-constructor): it is used as a number.
  static Size Symbol(int symbol);
  static Size Unknown();

  bool known() const { return known_; }
  std::optional<int64_t> constant() const;
  std::optional<int> symbol() const;  // If it is one, and no more.
  std::set<int> symbols() const;
  bool NeverNegative() const;

  Size Substitute(absl::FunctionRef<Size(int symbol)> replacement) const;

  // Its value, given each symbol's. None if that overflows.
  std::optional<int64_t> Evaluate(absl::FunctionRef<int64_t(int symbol)> value) const;

  // What `symbol` is when this is zero. Unknown unless it is only added or subtracted, once.
  Size SolveFor(int symbol) const;

  std::string ToString() const;  // Such as "2*s0*s1-1".

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }
  friend Size operator/(Size a, const Size& b);  // Unknown unless it leaves no remainder.

  // By their form, so that a Size can be a key. Two unknown ones need not be the same number.
  friend bool operator==(const Size& a, const Size& b) = default;
  friend bool operator<(const Size& a, const Size& b);

 private:
  using Factors = std::vector<int>;  // Symbols, in order. None for the constant term.

  // Multiplying two products by a third keeps them in this order, which long division needs.
  struct ByDegree {
    bool operator()(const Factors& a, const Factors& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  void Add(const Factors& factors, int64_t coefficient);

  bool known_ = true;
  std::map<Factors, int64_t, ByDegree> terms_;  // No coefficient is zero.
};

using Sizes = std::vector<Size>;

Size Product(std::span<const Size> sizes);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SHAPES_SIZE_H_

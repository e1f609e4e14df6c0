#include "runtime/shapes/symbols.h"

#include <algorithm>

namespace runnel::internal {
namespace {

constexpr int64_t kFirstLabel = -2;

}  // namespace

int64_t Symbols::Label(const Size& size) {
  Size resolved = Resolve(size);
  if (resolved.constant() >= 0) return *resolved.constant();
  if (!resolved.known() || resolved.constant()) {
    resolved = Size::Symbol(static_cast<int>(symbols_.size()));
    symbols_.emplace_back();
  }
  const auto [entry, added] = labels_.try_emplace(resolved, kFirstLabel - std::ssize(labelled_));
  if (added) labelled_.push_back(std::move(resolved));
  return entry->second;
}

Shape Symbols::Label(const Sizes& sizes) {
  Shape shape;
  for (const Size& size : sizes) shape.Append(Label(size));
  return shape;
}

Size Symbols::Read(int64_t label) const {
  if (label >= 0) return label;
  return label > kFirstLabel ? Size::Unknown() : Resolve(labelled_[kFirstLabel - label]);
}

Sizes Symbols::Read(const Shape& shape) const {
  Sizes sizes;
  for (const int64_t label : shape) sizes.push_back(Read(label));
  return sizes;
}

Size Symbols::Resolve(const Size& size) const {
  if (size.constant()) return size;
  return size.Substitute(
      [&](int symbol) { return symbols_[symbol].solution.value_or(Size::Symbol(symbol)); });
}

std::optional<int> Symbols::SymbolOf(int64_t label) const {
  return label <= kFirstLabel ? labelled_[kFirstLabel - label].symbol() : std::nullopt;
}

std::optional<int64_t> Symbols::Example(const Size& size) const {
  bool complete = true;
  const std::optional<int64_t> value = size.Evaluate([&](int symbol) {
    complete &= symbols_[symbol].example.has_value();
    return symbols_[symbol].example.value_or(0);
  });
  return complete ? value : std::nullopt;
}

bool Symbols::Equal(const Size& a, const Size& b) {
  const Size difference = Resolve(a - b);
  if (Example(difference) != 0) return false;
  if (difference.constant()) return true;
  conditions_.insert({difference, 0 - difference});
  // Only the latest symbol can go, since a size must not depend on a tensor that comes after it.
  const int latest = *difference.symbols().rbegin();
  if (const Size solution = difference.SolveFor(latest); solution.known()) {
    symbols_[latest].solution = solution;
    for (size_t later = latest + 1; later < symbols_.size(); ++later) {
      if (std::optional<Size>& other = symbols_[later].solution) other = Resolve(*other);
    }
  }
  return true;
}

std::optional<bool> Symbols::AtLeast(const Size& a, const Size& b) {
  const Size excess = Resolve(a - b);
  const Size shortfall = -1 - excess;
  if (excess.NeverNegative()) return true;
  if (shortfall.NeverNegative()) return false;
  const std::optional<int64_t> example = Example(excess);
  if (!example) return std::nullopt;
  conditions_.insert(*example >= 0 ? excess : shortfall);
  return *example >= 0;
}

void Symbols::ForgetExamples() {
  for (Entry& entry : symbols_) entry.example.reset();
}

}  // namespace runnel::internal

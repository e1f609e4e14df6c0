#include "runtime/shapes/rule.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "core/limits.h"

namespace runnel::internal {
namespace {

using Apply = void (*)(Inference&);

Apply FindRule(const Op& op) {
  static const absl::NoDestructor rules([] {
    absl::flat_hash_map<std::string_view, Apply> by_name;
    for (const auto table : {ArrayRules(), SliceRules(), MathRules(), WindowRules()}) {
      for (const auto& [ops, apply] : table) {
        for (const std::string_view name : absl::StrSplit(ops, ' ')) by_name[name] = apply;
      }
    }
    return by_name;
  }());
  if ((op.flags & kVectorized) != 0) return BroadcastRule;
  const auto found = rules->find(op.name);
  return found != rules->end() ? found->second : nullptr;
}

bool CannotExist(const std::optional<Sizes>& sizes) {
  const auto negative = [](const Size& size) { return size.constant().value_or(0) < 0; };
  return sizes && (sizes->size() > kMaxRank || std::ranges::any_of(*sizes, negative));
}

}  // namespace

Inference::Inference(const Op& op, const Attrs& attrs, std::vector<Input> inputs, size_t outputs,
                     Symbols& symbols)
    : op_(op), attrs_(attrs), symbols_(symbols), inputs_(std::move(inputs)), outputs_(outputs) {
  if (const Apply apply = FindRule(op); apply != nullptr && outputs > 0) apply(*this);
  if (failed_ || std::ranges::any_of(outputs_, CannotExist)) outputs_.assign(outputs, std::nullopt);
}

std::optional<Dims> Inference::Ints(int i) const {
  if (!elements(i)) return std::nullopt;
  Dims ints;
  for (const Size& element : *elements(i)) {
    if (!element.constant()) return std::nullopt;
    ints.push_back(*element.constant());
  }
  return ints;
}

std::optional<int64_t> Inference::Int(int i) const {
  return elements(i) && elements(i)->size() == 1 ? elements(i)->front().constant() : std::nullopt;
}

Sizes Inference::Ranked(int i, int64_t rank) {
  if (sizes(i) && std::ssize(*sizes(i)) == rank) return *sizes(i);
  sizes(i) ? Fail() : MayFail();
  return Unknowns(rank);
}

std::optional<int> Inference::Axis(std::optional<int64_t> axis, int64_t rank) {
  if (!axis) return std::nullopt;
  if (*axis >= -rank && *axis < rank) return static_cast<int>((*axis + rank) % rank);
  Fail();
  return std::nullopt;
}

Size Inference::Unify(const Size& a, const Size& b) {
  if (Equal(a, b)) return a;
  symbols_.Example(a - b) ? Fail() : MayFail();
  return b.constant() || !a.known() ? b : a;
}

Sizes Inference::Unify(const Sizes& a, const Sizes& b) {
  if (a.size() != b.size()) Fail();
  Sizes both = a;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) both[i] = Unify(a[i], b[i]);
  return both;
}

Size Inference::Broadcast(const Size& a, const Size& b) {
  if (a == 1) return b;
  if (b == 1 || Equal(a, b)) return a;
  if (Equal(a, 1)) return b;
  if (Equal(b, 1)) return a;
  symbols_.Example(a) && symbols_.Example(b) ? Fail() : MayFail();
  return a.constant() ? a : b.constant() ? b : Size::Unknown();
}

Sizes Inference::Broadcast(const Sizes& a, const Sizes& b) {
  Sizes both = a.size() >= b.size() ? a : b;
  for (int64_t i = 1; i <= std::min(std::ssize(a), std::ssize(b)); ++i)
    both.end()[-i] = Broadcast(a.end()[-i], b.end()[-i]);
  return both;
}

void Inference::Relabel(Sizes sizes) {
  relabels_ = true;
  Output(0, std::move(sizes));
}

Sizes Sub(const Sizes& sizes, int64_t from, int64_t to) {
  return {sizes.begin() + from, sizes.begin() + to};
}

Sizes Sub(const Sizes& sizes, int64_t from) { return Sub(sizes, from, std::ssize(sizes)); }

Sizes Join(Sizes outer, const Sizes& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

std::optional<Sizes> Permute(const Sizes& sizes, const Dims& permutation) {
  if (permutation.empty()) return sizes;
  const int64_t rank = std::ssize(sizes);
  std::vector<bool> used(rank);
  Sizes permuted;
  for (const int64_t axis : permutation) {
    if (axis < -rank || axis >= rank || used[(axis + rank) % rank]) return std::nullopt;
    used[(axis + rank) % rank] = true;
    permuted.push_back(sizes[(axis + rank) % rank]);
  }
  return permuted.size() == sizes.size() ? std::optional(permuted) : std::nullopt;
}

}  // namespace runnel::internal

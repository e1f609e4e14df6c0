// The rules of the ops that take parts of a tensor.

#include <algorithm>
#include <bit>

#include "runtime/shapes/rule.h"

namespace runnel::internal {
namespace {

void Slice(Inference& op) {
  if (!op.elements(1) || !op.elements(2) || op.elements(1)->size() != op.elements(2)->size())
    return;
  Sizes sizes = *op.elements(2);
  const Sizes whole = op.Ranked(0, std::ssize(sizes));
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == -1) {
      sizes[i] = whole[i] - (*op.elements(1))[i];
    } else if (!sizes[i].constant() && op.AtLeast(sizes[i], 0) != true) {
      sizes[i] = Size::Unknown();  // It may be -1.
    }
  }
  op.Output(0, std::move(sizes));
}

Size Choose(std::optional<bool> condition, const Size& then, const Size& otherwise) {
  return !condition ? Size::Unknown() : *condition ? then : otherwise;
}

// One end of a rising range over `size` elements, clipped as Python does.
Size Clip(Inference& op, const Size& position, const Size& size) {
  const std::optional<bool> from_start = op.AtLeast(position, 0);
  if (!from_start) return Size::Unknown();
  return *from_start ? Choose(op.AtLeast(size, position), position, size)
                     : Choose(op.AtLeast(position + size, 0), position + size, 0);
}

// How many elements a range takes. Null stands for an open end.
Size Count(Inference& op, const Size* begin, const Size* end, const Size& step, const Size& size) {
  if (begin == nullptr && end == nullptr && step == -1) return size;
  if (!(step.constant() > 0)) return Size::Unknown();
  const Size first = begin != nullptr ? Clip(op, *begin, size) : 0;
  const Size last = end != nullptr ? Clip(op, *end, size) : size;
  Size distance = first == 0 ? last : Choose(op.AtLeast(last, first), last - first, 0);
  if (step == 1 || distance == 0) return distance;
  return distance.constant() ? (*distance.constant() - 1) / *step.constant() + 1 : Size::Unknown();
}

void StridedSlice(Inference& op) {
  if (!op.sizes(0) || !op.elements(1) || !op.elements(2) || !op.elements(3)) return;
  const Sizes& whole = *op.sizes(0);
  const Sizes& begin = *op.elements(1);
  const Sizes& end = *op.elements(2);
  const Sizes& steps = *op.elements(3);
  if (begin.size() != steps.size() || end.size() != steps.size() || steps.size() > 32) return;
  const auto mask = [&](std::string_view name) {
    return static_cast<uint64_t>(op.attr(name).AsInt()) & ((uint64_t{1} << steps.size()) - 1);
  };
  const uint64_t ellipsis = mask("ellipsis_mask");
  const int64_t indexed = std::ssize(steps) - std::popcount(ellipsis | mask("new_axis_mask"));
  if (std::popcount(ellipsis) > 1 || indexed > std::ssize(whole)) return op.Fail();

  Sizes result;
  int64_t axis = 0;
  bool takes_all =
      op.sizes(1)->size() == 1 && op.sizes(2) == op.sizes(1) && op.sizes(3) == op.sizes(1);
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto has = [&](std::string_view name) { return (mask(name) >> i & 1) != 0; };
    if (has("ellipsis_mask")) {
      for (int64_t k = indexed; k < std::ssize(whole); ++k) result.push_back(whole[axis++]);
    } else if (has("new_axis_mask")) {
      result.emplace_back(1);
    } else if (has("shrink_axis_mask")) {
      takes_all = false;
      ++axis;
    } else {
      takes_all &= has("begin_mask") && has("end_mask") && steps[i] == 1;
      result.push_back(Count(op, has("begin_mask") ? nullptr : &begin[i],
                             has("end_mask") ? nullptr : &end[i], steps[i], whole[axis++]));
    }
  }
  result = Join(std::move(result), Sub(whole, axis));
  takes_all ? op.Relabel(std::move(result)) : op.Output(0, std::move(result));
}

void Split(Inference& op) {
  const bool even = op.Is("Split");
  if (!op.sizes(even ? 1 : 0)) return;
  Sizes sizes = *op.sizes(even ? 1 : 0);
  const std::optional<int> axis = op.Axis(op.Int(even ? 0 : 2), std::ssize(sizes));
  if (!axis) return;
  Sizes lengths = even ? Sizes(op.output_count(), sizes[*axis] / op.output_count())
                       : op.elements(1).value_or(Unknowns(op.output_count()));
  if (std::ssize(lengths) != op.output_count()) return op.Fail();
  Size rest = sizes[*axis];
  for (Size& length : lengths) {
    if (!length.constant() && op.AtLeast(length, 0) != true) length = Size::Unknown();
    if (length != -1) rest = rest - length;
  }
  for (int i = 0; i < op.output_count(); ++i) {
    sizes[*axis] = lengths[i] == -1 ? rest : lengths[i];
    op.Output(i, sizes);
  }
}

void Unpack(Inference& op) {
  if (!op.sizes(0)) return;
  Sizes sizes = *op.sizes(0);
  const std::optional<int> axis = op.Axis(op.attr("axis").AsInt(), std::ssize(sizes));
  if (!axis) return;
  op.Unify(sizes[*axis], op.output_count());
  sizes.erase(sizes.begin() + *axis);
  for (int i = 0; i < op.output_count(); ++i) op.Output(i, sizes);
}

void DynamicSlice(Inference& op) { op.Output(0, op.elements(2)); }

constexpr Rule kRules[] = {
    {"Slice", Slice},   {"StridedSlice", StridedSlice},    {"Split SplitV", Split},
    {"Unpack", Unpack}, {"XlaDynamicSlice", DynamicSlice},
};

}  // namespace

std::span<const Rule> SliceRules() { return kRules; }

}  // namespace runnel::internal

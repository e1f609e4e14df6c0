// Ops that make elements, or move them by rule.

#include <algorithm>

#include "core/limits.h"
#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

constexpr size_t kMaxElements = 2 * size_t{kMaxRank};

// The result's sizes: the type's, or else those of the last operand.
Counts ResultSizes(const Step& s) {
  const Ints declared = s.type().sizes;
  Counts sizes(declared.begin(), declared.end());
  if (!Contains(declared, mlir::Type::kDynamic)) return sizes;
  const Counts given = s.w.ElementsOf(s[s.operands.size() - 1]);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (declared[i] == mlir::Type::kDynamic) sizes[i] = given.at(i);
  }
  return sizes;
}

// The one element of `value`, if a double holds it exactly.
std::optional<double> NumberIn(const Value& value) {
  if (value.size() != 1) return std::nullopt;
  const absl::StatusOr<double> number =
      Dispatch(Types<bool, int32_t, int64_t, float, double>() + kHalves, value.dtype(),
               [&]<class T>() -> absl::StatusOr<double> {
                 return static_cast<double>(
                     static_cast<std::conditional_t<sizeof(T) == 2, float, T>>(*value.data<T>()));
               });
  const bool exact = number.ok() && (value.dtype() != DType::kInt64 || std::abs(*number) < 0x1p53);
  return exact ? std::optional(*number) : std::nullopt;
}

Operands Constant(const Step& s) {
  Value& value = s.source.constants[s.attr("value").id()];
  if (!value.has_value()) value = s.attr("value").Tensor();
  const mlir::Type type = s.type();
  Operand result =
      Writer::Whole(s.w.Const(value), type.dtype, {type.sizes.begin(), type.sizes.end()});
  const Shape shape(type.sizes);
  if (!CheckShape(type.dtype, shape).ok() || value.dtype() != type.dtype ||
      (value.shape().rank() > 0 && value.shape() != shape))
    Refuse("a constant is not of its type");
  if (value.shape().rank() == 0) result.axes.clear();
  result.splat = NumberIn(value);
  if ((type.dtype == DType::kInt32 || type.dtype == DType::kInt64) &&
      std::cmp_less_equal(shape.size(), kMaxElements)) {
    const Ints numbers = s.attr("value").Ints();
    result.elements.assign(numbers.begin(), numbers.end());
  }
  return {result};
}

Operands IotaAlong(const Step& s) {
  const Counts sizes = ResultSizes(s);
  const int64_t axis = s.axis("iota_dimension", std::ssize(sizes));
  const DType dtype = s.type().dtype;
  return {{s.w.Cast(s.w.Range(sizes[axis]), dtype),
           dtype,
           sizes,
           {sizes[axis] == 1 ? Operand::kUnit : axis}}};
}

// The same tensor, with each axis of the value now at `places[axis]` among `sizes`.
Operand Moved(Operand x, const Ints& places, Counts sizes) {
  for (int64_t& axis : x.axes) {
    if (axis == Operand::kUnit) continue;
    axis = places.at(axis);
    if (sizes.at(axis) == 1 || std::ranges::count(places, axis) > 1)
      Refuse("the axes of two shapes do not agree");
  }
  x.sizes = std::move(sizes);
  if (!x.complete()) x.elements.clear();
  return x;
}

Operands Broadcast(const Step& s) {
  return {Moved(s[0], s.ints("broadcast_dimensions"), ResultSizes(s))};
}

Operands Reshape(const Step& s) {
  const Counts sizes = ResultSizes(s);
  const auto real = [](const Counts& all) {
    Ints axes = Iota(std::ssize(all));
    std::erase_if(axes, [&](int64_t axis) { return all[axis] == 1; });
    return axes;
  };
  // If only axes of size 1 come and go, the tensor can stay as it is.
  const Ints before = real(s[0].sizes);
  const Ints after = real(sizes);
  const auto alike = [](const Count& a, const Count& b) {
    return a == b || (!a.known() && !b.known());
  };
  if (std::ranges::equal(Pick(s[0].sizes, before), Pick(sizes, after), alike) &&
      std::ranges::count(sizes, false, &Count::known) <= 1) {
    Ints places(s[0].rank(), Operand::kUnit);
    for (size_t i = 0; i < before.size(); ++i) places[before[i]] = after[i];
    return {Moved(s[0], places, sizes)};
  }
  Operand result = Writer::Whole(s.w.Reshape(s.w.Full(s[0]), sizes), s[0].dtype, sizes);
  result.elements = s[0].elements;
  return {result};
}

Operands Transpose(const Step& s) {
  const Ints order = s.ints("permutation");
  ExpectPermutation(order, s[0].rank());
  Ints places(order.size());
  for (const int64_t axis : Iota(s[0].rank())) places[order[axis]] = axis;
  Operand moved = Moved(s[0], places, Pick(s[0].sizes, order));
  moved.elements.clear();
  // An op that works along an axis is fastest with the axes in the order that the model gave them.
  Ints real = moved.axes;
  std::erase(real, Operand::kUnit);
  if (!moved.complete() || std::ranges::is_sorted(real)) return {moved};
  return {Writer::Whole(s.w.Full(moved), moved.dtype, moved.sizes)};
}

Operands Reverse(const Step& s) {
  return {Writer::Whole(s.w.Op("ReverseV2", {s.w.Full(s[0]), s.w.Vector(s.ints("dimensions"))}),
                        s[0].dtype, s[0].sizes)};
}

Operands DimensionSize(const Step& s) {
  const Count size = s[0].sizes[s.axis("dimension", s[0].rank())];
  return {{.tensor = s.w.Scalar(size), .dtype = DType::kInt32, .elements = {size}}};
}

Operands Concatenate(const Step& s) {
  const int64_t axis = s.axis("dimension", s[0].rank());
  Refs parts;
  for (const Operand& part : s.operands) parts.push_back(s.w.Full(part));
  const Ref joined =
      parts.size() == 1 ? parts[0] : s.w.Op("ConcatV2", parts + Refs{s.w.Scalar(axis)});
  Operand result = s.w.Whole(joined, s.type());
  const Count count = s.w.Product(result.sizes);
  if (axis == 0 && (result.dtype == DType::kInt32 || result.dtype == DType::kInt64) &&
      count.known() && std::cmp_less_equal(count.number, kMaxElements)) {
    for (const Operand& part : s.operands) {
      result.elements = result.elements + s.w.ElementsOf(part);
      if (std::ssize(result.elements) > count.number) Refuse("a concatenation is not of its type");
    }
  }
  return {result};
}

// An attribute, or in the op's dynamic form an operand.
Counts CountsOf(const Step& s, bool dynamic, size_t operand, std::string_view attribute) {
  if (dynamic) return s.w.ElementsOf(s[operand]);
  const Ints numbers = s.ints(attribute);
  return {numbers.begin(), numbers.end()};
}

Operands Slice(const Step& s) {
  const bool dynamic = s.operands.size() > 1;
  const Counts starts = CountsOf(s, dynamic, 1, "start_indices");
  const Counts limits = CountsOf(s, dynamic, 2, "limit_indices");
  const Counts strides = CountsOf(s, dynamic, 3, "strides");
  const Ints declared = s.type().sizes;
  const Ref x = s.w.Full(s[0]);
  Counts sizes;
  for (size_t i = 0; i < declared.size(); ++i)
    sizes.push_back(declared[i] >= 0 ? Count(declared[i])
                                     : s.w.Subtract(limits.at(i), starts.at(i)));
  // Then its shape is known even if its place is not.
  if (dynamic && std::ranges::count(strides, Count(1)) == std::ssize(strides))
    return {Writer::Whole(s.w.Op("XlaDynamicSlice", {x, s.w.Vector(starts), s.w.Vector(sizes)}),
                          s[0].dtype, sizes)};
  return s.Gives(
      s.w.Op("StridedSlice", {x, s.w.Vector(starts), s.w.Vector(limits), s.w.Vector(strides)}));
}

// The operands from `first` on, as a vector.
Ref Starts(const Step& s, size_t first) {
  Refs starts;
  for (size_t i = first; i < s.operands.size(); ++i)
    starts.push_back(s.w.Cast(s.w.Full(s[i]), DType::kInt64));
  return s.w.Op("Pack", std::move(starts));
}

Operands DynamicSlice(const Step& s) {
  if (s[0].rank() == 0) return {s[0]};
  const Ref sizes = s.w.Cast(s.w.Vector(s.ints("slice_sizes")), DType::kInt64);
  return s.Gives(s.w.Op("XlaDynamicSlice", {s.w.Full(s[0]), Starts(s, 1), sizes}));
}

Operands DynamicUpdateSlice(const Step& s) {
  if (s[0].rank() == 0) return {s[1]};
  return {
      Writer::Whole(s.w.Op("XlaDynamicUpdateSlice", {s.w.Full(s[0]), s.w.Full(s[1]), Starts(s, 2)}),
                    s[0].dtype, s[0].sizes)};
}

Operands PadOp(const Step& s) {
  const bool dynamic = s.operands.size() > 2;
  const Counts low = CountsOf(s, dynamic, 2, "edge_padding_low");
  const Counts high = CountsOf(s, dynamic, 3, "edge_padding_high");
  const Counts interior = CountsOf(s, dynamic, 4, "interior_padding");
  std::vector<Padding> padding;
  for (const int64_t i : Iota(s[0].rank()))
    padding.push_back({low.at(i), high.at(i), interior.at(i)});
  return {s.w.Checked(s.w.Full(Pad(s.w, s[0], s[1].splat == 0.0 ? "" : s.w.Full(s[1]), padding)),
                      s.type())};
}

constexpr Rule kRules[] = {
    {"broadcast_in_dim", Broadcast},
    {"concatenate", Concatenate},
    {"constant", Constant},
    {"dynamic_broadcast_in_dim", Broadcast},
    {"dynamic_iota", IotaAlong},
    {"dynamic_pad", PadOp},
    {"dynamic_reshape", Reshape},
    {"dynamic_slice", DynamicSlice},
    {"dynamic_update_slice", DynamicUpdateSlice},
    {"get_dimension_size", DimensionSize},
    {"iota", IotaAlong},
    {"pad", PadOp},
    {"real_dynamic_slice", Slice},
    {"reshape", Reshape},
    {"reverse", Reverse},
    {"slice", Slice},
    {"transpose", Transpose},
};

}  // namespace

Operand Pad(Writer& w, const Operand& x, const Ref& filler, const std::vector<Padding>& padding) {
  Ref tensor = w.Full(x);
  Counts sizes = x.sizes;
  const auto add_margins = [&](const Counts& margins) {
    if (std::ranges::count(margins, Count(0)) == std::ssize(margins)) return;
    const Ref pairs = w.Reshape(w.Vector(margins), {std::ssize(margins) / 2, 2});
    tensor = filler.empty() ? w.Op("Pad", {tensor, pairs}) : w.Op("PadV2", {tensor, pairs, filler});
  };
  Counts margins;
  Counts starts;
  bool trims = false;
  for (const int64_t axis : Iota(x.rank())) {
    const auto& [low, high, interior] = padding.at(axis);
    Count after = high;
    if (interior != 0) {
      // Each element gets its gap behind it, along an axis of its own. The last gap is trimmed.
      Counts apart = sizes;
      apart.insert(apart.begin() + axis + 1, 1);
      Counts gaps(2 * apart.size());
      gaps[2 * axis + 3] = interior;
      tensor = w.Reshape(tensor, apart);
      add_margins(gaps);
      const Count spread = w.Multiply(sizes[axis], w.Add(interior, 1));
      after = w.Add(high, w.Subtract(w.Larger(w.Subtract(spread, interior), 0), spread));
      sizes[axis] = spread;
      tensor = w.Reshape(tensor, sizes);
    }
    margins = margins + Counts{w.Larger(low, 0), w.Larger(after, 0)};
    starts.push_back(w.Subtract(margins.end()[-2], low));
    trims |= margins.end()[-2] != low || margins.back() != after;
  }
  add_margins(margins);
  for (const int64_t axis : Iota(x.rank())) {
    const auto& [low, high, interior] = padding[axis];
    const Count gaps = w.Multiply(w.Larger(w.Add(x.sizes[axis], -1), 0), interior);
    sizes[axis] = w.Add(w.Add(x.sizes[axis], gaps), w.Add(low, high));
  }
  if (trims) tensor = w.Op("Slice", {tensor, w.Vector(starts), w.Vector(sizes)});
  return Writer::Whole(tensor, x.dtype, sizes);
}

std::span<const Rule> MovementRules() { return kRules; }

}  // namespace runnel::internal::stablehlo

#include "runtime/stablehlo/writer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/limits.h"

namespace runnel::internal::stablehlo {
namespace {

// Within this, no sum or product of two overflows.
int64_t Small(int64_t number) {
  if (!std::in_range<int32_t>(number))
    Refuse("a size or an index of ", number, " does not fit 32 bits");
  return number;
}

}  // namespace

bool Operand::complete() const {
  return std::ranges::all_of(
      Iota(rank()), [&](int64_t axis) { return sizes[axis] == 1 || Contains(axes, axis); });
}

Ints Iota(int64_t count) {
  Ints numbers(std::max<int64_t>(count, 0));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Ints Others(int64_t count, const Ints& axes) {
  Ints others = Iota(count);
  std::erase_if(others, [&](int64_t axis) { return Contains(axes, axis); });
  return others;
}

bool Contains(const Ints& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

void ExpectPermutation(const Ints& axes, int64_t rank) {
  if (std::ssize(axes) != rank || !Others(rank, axes).empty())
    Refuse("a list of axes is no permutation");
}

void Writer::Spend() {
  if (--library_.work_left < 0)
    Refuse("the model's modules expand to more nodes than the limit of ", kMaxWork);
}

Ref Writer::Argument() {
  Spend();
  return function_.arguments.emplace_back(absl::StrCat("argument", function_.arguments.size()));
}

Attr Writer::Finish(Refs results) {
  function_.result_names.resize(results.size());
  function_.results = std::move(results);
  function_.translated = true;
  Attr name(absl::StrCat(library_.prefix, library_.functions++));
  name.kind = Attr::Kind::kFunction;
  library_.model.functions.try_emplace(name.strings[0], std::move(function_));
  return name;
}

Ref Writer::Op(std::string_view op, Refs inputs, Attrs attrs) {
  Spend();
  const std::string name = absl::StrCat(function_.nodes.size());
  function_.nodes.push_back({name, std::string(op), std::move(inputs), std::move(attrs)});
  return name;
}

Ref Writer::Const(Value value) { return Op("Const", {}, {{"value", std::move(value)}}); }

Ref Writer::Number(DType dtype, double number) { return Cast(Const(Value::Scalar(number)), dtype); }

Ref Writer::Transpose(const Ref& x, const Ints& permutation) {
  return std::ranges::is_sorted(permutation) ? x : Op("Transpose", {x, Vector(permutation)});
}

Ref Writer::Scalar(const Count& count) {
  return count.known() ? Const(Value::Scalar(static_cast<int32_t>(Small(count.number))))
                       : count.tensor;
}

Ref Writer::Vector(const Counts& counts) {
  if (std::ranges::all_of(counts, &Count::known)) {
    std::vector<int32_t> numbers;
    for (const Count& count : counts) numbers.push_back(static_cast<int32_t>(Small(count.number)));
    return Const(Value::Of<int32_t>({std::ssize(numbers)}, numbers));
  }
  Refs scalars;
  for (const Count& count : counts) scalars.push_back(Scalar(count));
  return Op("Pack", std::move(scalars));
}

Count Writer::SizeOf(const Ref& x, int64_t axis) {
  return Count(Op("StridedSlice",
                  {Op("Shape", {x}), Vector(Ints{axis}), Vector(Ints{axis + 1}), Vector(Ints{1})},
                  {{"shrink_axis_mask", 1}}));
}

Count Writer::Add(const Count& a, const Count& b) {
  if (a.known() && b.known()) return Small(a.number) + Small(b.number);
  return a == 0 ? b : b == 0 ? a : Count(Op("AddV2", {Scalar(a), Scalar(b)}));
}

Count Writer::Multiply(const Count& a, const Count& b) {
  if (a.known() && b.known()) return Small(a.number) * Small(b.number);
  if (a == 0 || b == 0) return 0;
  return a == 1 ? b : b == 1 ? a : Count(Op("Mul", {Scalar(a), Scalar(b)}));
}

Count Writer::Divide(const Count& a, const Count& b) {
  if (a.known() && b.known() && a.number >= 0 && b.number > 0) return a.number / b.number;
  return b == 1 ? a : Count(Op("FloorDiv", {Scalar(a), Scalar(b)}));
}

Count Writer::Larger(const Count& a, const Count& b) {
  if (a.known() && b.known()) return std::max(a.number, b.number);
  return Count(Op("Maximum", {Scalar(a), Scalar(b)}));
}

Count Writer::Product(const Counts& counts) {
  Count product = 1;
  for (const Count& count : counts) product = Multiply(product, count);
  return product;
}

Counts Writer::ElementsOf(const Operand& x) {
  if (!x.elements.empty()) return x.elements;
  const Count count = Product(x.sizes);
  if (!count.known() || count.number > 2 * int64_t{kMaxRank})
    Refuse("a list of sizes is not a short one");
  if (x.axes.empty()) return Counts(count.number, Count(Cast(x.tensor, DType::kInt32)));
  const Ref parts =
      Op("Unpack", {Cast(Reshape(Full(x), {count}), DType::kInt32)}, {{"num", count.number}});
  Counts elements;
  for (int64_t i = 0; i < count.number; ++i) elements.emplace_back(Output(parts, i));
  return elements;
}

Operand Writer::Whole(Ref x, DType dtype, Counts sizes) {
  Operand operand{std::move(x), dtype, std::move(sizes)};
  for (int64_t axis = 0; axis < operand.rank(); ++axis)
    operand.axes.push_back(operand.sizes[axis] == 1 ? Operand::kUnit : axis);
  return operand;
}

Operand Writer::Whole(const Ref& x, const mlir::Type& type) {
  Counts sizes;
  for (const int64_t size : type.sizes)
    sizes.push_back(size >= 0 ? Count(size) : SizeOf(x, std::ssize(sizes)));
  return Whole(x, type.dtype, std::move(sizes));
}

Operand Writer::Checked(const Ref& x, const mlir::Type& type) {
  return Whole(Op("EnsureShape", {x}, {{"shape", PartialShape(Shape(type.sizes))}}), type);
}

Ref Writer::Arrange(const Operand& x, const Ints& layout) {
  Ints real = x.axes;
  std::erase(real, Operand::kUnit);
  const auto fits = [](int64_t own, int64_t wanted) {
    return own == Operand::kUnit || own == wanted;
  };
  if (x.axes.size() <= layout.size() &&
      std::equal(x.axes.rbegin(), x.axes.rend(), layout.rbegin(), fits))
    return x.tensor;

  Ints permutation;
  Counts sizes;
  for (const int64_t axis : layout) {
    if (Contains(real, axis)) permutation.push_back(std::ranges::find(real, axis) - real.begin());
    if (!permutation.empty()) sizes.push_back(Contains(real, axis) ? x.sizes.at(axis) : 1);
  }
  if (permutation.size() != real.size()) Refuse("the shapes of two operands do not agree");
  if (std::ranges::is_sorted(permutation)) return Reshape(x.tensor, sizes);
  if (x.axes.size() != layout.size())
    return Reshape(Transpose(Reshape(x.tensor, Pick(x.sizes, real)), permutation), sizes);
  // With as many axes, those of size 1 fill the gaps.
  permutation.clear();
  auto unit = x.axes.begin();
  for (const int64_t axis : layout) {
    if (!Contains(real, axis)) unit = std::find(unit, x.axes.end(), Operand::kUnit);
    permutation.push_back((Contains(real, axis) ? std::ranges::find(x.axes, axis) : unit++) -
                          x.axes.begin());
  }
  return Transpose(x.tensor, permutation);
}

Ref Writer::Full(const Operand& x, const Ints& order) {
  ExpectPermutation(order, x.rank());
  const Ref arranged = Arrange(x, order);
  const Counts sizes = Pick(x.sizes, order);
  if (!x.complete()) return Op("BroadcastTo", {arranged, Vector(sizes)});
  const bool same_rank =
      arranged == x.tensor ? x.axes.size() == order.size() : !sizes.empty() && sizes[0] != 1;
  return same_rank ? arranged : Reshape(arranged, sizes);
}

}  // namespace runnel::internal::stablehlo

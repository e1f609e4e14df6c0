// dot_general and convolution.

#include <algorithm>

#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

// The result may be of a wider type, which the sums then have.
Operand AsResult(const Step& s, Operand x) {
  const DType dtype = s.type().dtype;
  if (x.dtype != dtype) x.tensor = s.w.Cast(x.tensor, x.dtype = dtype);
  return x;
}

// Whether the last of an operand's axes that is longer than 1 is among `axes`.
bool EndsIn(const Operand& x, const Ints& axes) {
  int64_t last = x.rank() - 1;
  while (last > 0 && x.sizes[last] == 1) --last;
  return Contains(axes, last);
}

Operands DotGeneral(const Step& s) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (s.operands.size() > 2) return s.Lacks("scales or sparsity");
  const DType dtype = s.type().dtype;
  const DType summed = dtype == DType::kBool ? DType::kInt32 : dtype;
  const Ints batch[] = {s.ints("lhs_batching_dimensions"), s.ints("rhs_batching_dimensions")};
  const Ints inner[] = {s.ints("lhs_contracting_dimensions"), s.ints("rhs_contracting_dimensions")};
  if (batch[0].size() != batch[1].size() || inner[0].size() != inner[1].size())
    Refuse("the axes of two operands do not agree");
  Operand result{.dtype = dtype, .sizes = Pick(s[0].sizes, batch[0])};
  const int64_t shared = std::ssize(batch[0]) + std::ssize(inner[0]);
  Refs tensors;
  std::string terms[2];
  Ints free[2];  // As axes of the result.
  for (const int side : {0, 1}) {
    const Operand& x = s[side];
    const Ints paired = batch[side] + inner[side];
    Counts sizes;
    for (const int64_t axis : Iota(x.rank())) {
      int64_t letter = std::ranges::find(paired, axis) - paired.begin();
      if (letter == shared) {
        result.sizes.push_back(x.sizes[axis]);
        if (x.sizes[axis] == 1) continue;
        letter += free[side].emplace_back(result.rank() - 1);
      }
      terms[side] += kLetters.at(letter);
      sizes.push_back(x.sizes[axis]);
    }
    Ints layout = Iota(x.rank());
    std::erase_if(layout,
                  [&](int64_t axis) { return x.sizes[axis] == 1 && !Contains(paired, axis); });
    const Ref tensor = s.w.Reshape(x.complete() ? s.w.Arrange(x, layout) : s.w.Full(x), sizes);
    tensors.push_back(x.dtype == summed ? tensor : s.w.Cast(tensor, summed));
  }
  // JAX puts the operands in either order. A product is fastest, and attention is known, with the
  // sum running along the rows of the first.
  const int first = !EndsIn(s[0], inner[0]) && EndsIn(s[1], inner[1]) ? 1 : 0;
  std::string equation = absl::StrCat(terms[first], ",", terms[1 - first], "->");
  for (const int64_t axis : Iota(std::ssize(batch[0])) + free[first] + free[1 - first]) {
    equation += kLetters.at(axis < std::ssize(batch[0]) ? axis : shared + axis);
    result.axes.push_back(result.sizes[axis] == 1 ? Operand::kUnit : axis);
  }
  result.tensor = s.w.Op("Einsum", {tensors[first], tensors[1 - first]}, {{"equation", equation}});
  if (summed != dtype) result.tensor = s.w.Cast(result.tensor, dtype);
  return {result};
}

// The axes of one of a convolution's tensors: `first`, the spatial ones, and `last`.
Ints AxesOf(const Step& s, const std::string& tensor, const char* first, const char* last) {
  return Ints{s.attr(tensor + first).Int()} + s.ints(tensor + "_spatial_dimensions") +
         Ints{s.attr(tensor + last).Int()};
}

Operand InOrder(Writer& w, const Operand& x, const Ints& order) {
  return Writer::Whole(w.Full(x, order), x.dtype, Pick(x.sizes, order));
}

Operands Convolution(const Step& s) {
  Writer& w = s.w;
  const int64_t spatial = s[0].rank() - 2;
  if (s.attr("batch_group_count").Int() != 1) return s.Lacks("groups in its batch");
  if (spatial > 3 || spatial < 0) return s.Lacks("more than three spatial dimensions");
  const auto each = [&](std::string_view attribute, int64_t otherwise) {
    Ints numbers = s.ints(attribute);
    numbers.resize(spatial, otherwise);
    return numbers;
  };
  Operand x =
      InOrder(w, AsResult(s, s[0]), AxesOf(s, "input", "_batch_dimension", "_feature_dimension"));
  Ints kernel_axes = AxesOf(s, "kernel", "_input_feature_dimension", "_output_feature_dimension");
  std::rotate(kernel_axes.begin(), kernel_axes.begin() + 1, kernel_axes.end() - 1);
  Operand kernel = InOrder(w, AsResult(s, s[1]), kernel_axes);
  Ints reversed = Iota(spatial);
  std::erase_if(reversed,
                [flags = each("window_reversal", 0)](int64_t axis) { return flags[axis] == 0; });
  if (!reversed.empty()) kernel.tensor = w.Op("ReverseV2", {kernel.tensor, w.Vector(reversed)});

  // FoldPadding gives the convolution what it can take of this.
  const Ints stated = s.ints("padding");
  Counts margins =
      s.operands.size() > 2 ? w.ElementsOf(s[2]) : Counts(stated.begin(), stated.end());
  margins.resize(2 * spatial);
  const Ints spread = each("lhs_dilation", 1);
  std::vector<Padding> padding(spatial + 2);
  for (const int64_t i : Iota(spatial))
    padding[i + 1] = {margins[2 * i], margins[2 * i + 1], spread[i] - 1};
  x = Pad(w, x, "", padding);

  const Ints layout = AxesOf(s, "output", "_batch_dimension", "_feature_dimension");
  const Ints strides = each("window_strides", 1);
  const Ints dilations = each("rhs_dilation", 1);
  Counts sizes = {x.sizes[0]};
  for (const int64_t i : Iota(spatial)) {
    const Count reach = w.Add(w.Multiply(w.Add(kernel.sizes.at(i), -1), dilations[i]), 1);
    sizes.push_back(
        w.Divide(w.Larger(w.Add(w.Subtract(x.sizes[i + 1], reach), strides[i]), 0), strides[i]));
  }
  sizes.push_back(kernel.sizes.back());

  // With fewer than two spatial axes, the first are of size 1.
  const Ints ones(std::max<int64_t>(2 - spatial, 0), 1);
  const Counts units(ones.size(), 1);
  if (!ones.empty()) {
    x.tensor = w.Reshape(x.tensor,
                         Counts{x.sizes[0]} + units + Counts(x.sizes.begin() + 1, x.sizes.end()));
    kernel.tensor = w.Reshape(kernel.tensor, units + kernel.sizes);
  }
  Ref y = w.Op(spatial == 3 ? "Conv3D" : "Conv2D", {x.tensor, kernel.tensor},
               {{"strides", Ints{1} + ones + strides + Ints{1}},
                {"dilations", Ints{1} + ones + dilations + Ints{1}},
                {"padding", "VALID"},
                {"data_format", spatial == 3 ? "NDHWC" : "NHWC"}});
  if (!ones.empty()) y = w.Reshape(y, sizes);

  // The result stays channels-last, for the next convolution to find it so.
  const mlir::Type type = s.type();
  ExpectPermutation(layout, spatial + 2);
  Operand result{y, type.dtype, Counts(layout.size())};
  for (size_t i = 0; i < layout.size(); ++i) {
    const int64_t declared = type.sizes.at(layout[i]);
    result.sizes[layout[i]] = declared >= 0 ? Count(declared)
                              : i == 0      ? sizes[0]
                                            : w.SizeOf(y, static_cast<int64_t>(i));
    result.axes.push_back(declared == 1 ? Operand::kUnit : layout[i]);
  }
  return {result};
}

constexpr Rule kRules[] = {
    {"convolution", Convolution}, {"dot_general", DotGeneral}, {"dynamic_conv", Convolution}};

}  // namespace

std::span<const Rule> ProductRules() { return kRules; }

}  // namespace runnel::internal::stablehlo

// Einsum, as transposes and sums around at most one matrix product.

#include <algorithm>
#include <array>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/limits.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;

// One character for each dimension. Those that an ellipsis stands for count down to 0, so that they
// line up from the right as in broadcasting.
using Labels = std::string;

bool IsBroadcastLabel(char label) { return static_cast<unsigned char>(label) < kMaxRank; }
bool Has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels Filter(Labels labels, absl::FunctionRef<bool(char)> keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

// The labels of a subscript such as "a...b", whose ellipsis stands for `hidden` dimensions.
absl::StatusOr<Labels> ParseSubscript(std::string_view text, int64_t hidden) {
  const std::pair<Labels, Labels> parts = absl::StrSplit(text, absl::MaxSplits("...", 1));
  const auto is_reserved = [](char c) { return IsBroadcastLabel(c) || Has(".,->", c); };
  if (std::ranges::any_of(parts.first + parts.second, is_reserved) || hidden < 0 ||
      (hidden > 0 && text.find("...") == Labels::npos)) {
    return Invalid("subscript \"", text, "\" is malformed or does not fit the ranks of the inputs");
  }
  Labels labels = parts.first;
  while (hidden > 0) labels += static_cast<char>(--hidden);
  return labels + parts.second;
}

class EinsumBuilder : public Expansion {
 public:
  struct Term {
    Ref tensor;
    Labels labels;
  };

  // Records the sizes of an input, and drops its dimensions of size 1, which settles broadcasting.
  absl::StatusOr<Term> Admit(int input, const Labels& labels, const Shape& shape) {
    Labels kept;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const char label = labels[axis];
      std::optional<int64_t>& size = sizes_[static_cast<unsigned char>(label)];
      if (!size || (IsBroadcastLabel(label) && size == 1)) size = shape[axis];
      if (size != shape[axis] && !(IsBroadcastLabel(label) && shape[axis] == 1)) {
        return Invalid("axis ", axis, " of input ", input, ", ", shape, ", must have size ", *size);
      }
      if (shape[axis] != 1) kept += label;
    }
    return Term{Reshape(Input(input), ShapeOf(kept)), kept};
  }

  bool Knows(char label) const { return sizes_[static_cast<unsigned char>(label)].has_value(); }

  // Takes the diagonal of repeated labels, and sums over those that are not `wanted`.
  Term Simplify(Term term, const Labels& wanted) {
    for (const char label : Labels(term.labels)) {
      while (std::ranges::count(term.labels, label) > 1) {
        Labels rest = term.labels;
        rest.erase(rest.find(label), 1);
        rest.erase(rest.find(label), 1);
        term = {Op("MatrixDiagPart", {Arrange(term, rest + label + label)}), rest + label};
      }
    }
    Dims summed;
    for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (!Has(wanted, term.labels[axis])) summed.push_back(axis);
    }
    if (summed.empty()) return term;
    return {Op("Sum", {term.tensor, Ints(summed)}),
            Filter(term.labels, [&](char c) { return Has(wanted, c); })};
  }

  // `output` has no repeats. With `may_adjoin`, the product may do a transposition itself.
  Term Contract(const Term& a, const Term& b, const Labels& output, bool may_swap,
                bool may_adjoin) {
    const Labels batch =
        Filter(output, [&](char c) { return Has(a.labels, c) && Has(b.labels, c); });
    const Labels inner = Filter(a.labels, [&](char c) { return !Has(output, c); });
    const Labels rows = Filter(a.labels, [&](char c) { return !Has(b.labels, c); });
    const Labels columns = Filter(b.labels, [&](char c) { return !Has(a.labels, c); });
    if (inner.empty()) return {Op("Mul", {Align(a, output), Align(b, output)}), output};
    if (may_swap && output == batch + columns + rows)
      return Contract(b, a, output, /*may_swap=*/false, may_adjoin);

    const auto as_matrices = [&](const Term& term, Labels down, Labels across) {
      const bool adjoint = may_adjoin && term.labels != batch + down + across &&
                           term.labels == batch + across + down;
      if (adjoint) std::swap(down, across);
      std::vector<Shape> merged;
      for (const char label : batch) merged.push_back({SizeOf(label)});
      merged.insert(merged.end(), {ShapeOf(down), ShapeOf(across)});
      const Ref arranged = Arrange(term, batch + down + across);
      return std::pair(Op("Reshape", {arranged, Counts(std::move(merged))}), adjoint);
    };
    const auto [x, adj_x] = as_matrices(a, rows, inner);
    const auto [y, adj_y] = as_matrices(b, inner, columns);
    const Labels labels = batch + rows + columns;
    return {
        Reshape(Op("BatchMatMulV2", {x, y}, {{"adj_x", adj_x}, {"adj_y", adj_y}}), ShapeOf(labels)),
        labels};
  }

  // Puts repeated labels on a diagonal, and restores the dimensions of size 1.
  Ref Finish(Term term, const Labels& output) {
    const Labels order = WithoutOnes(output);
    for (const char label : order) {
      while (std::ranges::count(term.labels, label) < std::ranges::count(order, label)) {
        Labels rest = term.labels;
        rest.erase(rest.find(label), 1);
        term = {Op("MatrixDiag", {Arrange(term, rest + label)}), rest + label + label};
      }
    }
    return Reshape(Arrange(term, order), ShapeOf(output));
  }

  Labels WithoutOnes(const Labels& labels) const {
    return Filter(labels, [&](char c) { return SizeOf(c) != 1; });
  }

 private:
  int64_t SizeOf(char label) const { return *sizes_[static_cast<unsigned char>(label)]; }

  Shape ShapeOf(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.Append(SizeOf(label));
    return shape;
  }

  // `order` is a permutation of the term's labels.
  Ref Arrange(const Term& term, const Labels& order) {
    if (order == term.labels) return term.tensor;
    Labels unused = term.labels;
    Dims permutation;
    for (const char label : order) {
      unused[permutation.emplace_back(unused.find(label))] = '.';
    }
    return Transpose(term.tensor, permutation);
  }

  // The term with a dimension, of size 1 if it lacks one, for each label of `order`.
  Ref Align(const Term& term, const Labels& order) {
    Shape shape;
    for (const char label : order) shape.Append(Has(term.labels, label) ? SizeOf(label) : 1);
    return Reshape(Arrange(term, Filter(order, [&](char c) { return Has(term.labels, c); })),
                   shape);
  }

  std::array<std::optional<int64_t>, 256> sizes_;
};

absl::StatusOr<Kernel> Einsum(OpBuilder& op) {
  const std::string equation = absl::StrReplaceAll(op.String("equation"), {{" ", ""}});
  const std::vector<std::string_view> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string_view> subscripts = absl::StrSplit(sides[0], ',');
  if (sides.size() != 2 || std::ssize(subscripts) != op.input_count() || op.input_count() > 2) {
    return Invalid("equation \"", equation,
                   "\" must have an arrow, and a subscript for each of one or two inputs");
  }
  EinsumBuilder e;
  std::vector<EinsumBuilder::Term> terms;
  int64_t most_hidden = 0;
  for (int i = 0; i < op.input_count(); ++i) {
    const int64_t hidden =
        op.shape(i).rank() - std::ssize(subscripts[i]) + std::ranges::count(subscripts[i], '.');
    most_hidden = std::max(most_hidden, hidden);
    ASSIGN_OR_RETURN(const Labels labels, ParseSubscript(subscripts[i], hidden));
    ASSIGN_OR_RETURN(terms.emplace_back(), e.Admit(i, labels, op.shape(i)));
  }
  ASSIGN_OR_RETURN(const Labels output, ParseSubscript(sides[1], most_hidden));
  if (output.size() > kMaxRank)
    return PastLimit("the output's rank is above the limit of ", kMaxRank);
  Labels distinct;
  for (const char label : output) {
    if (!e.Knows(label))
      return Invalid("label \"", Labels(1, label), "\" of the output is in no input");
    if (!Has(distinct, label)) distinct += label;
  }
  distinct = e.WithoutOnes(distinct);

  EinsumBuilder::Term result =
      e.Simplify(terms[0], terms.size() == 2 ? distinct + terms[1].labels : distinct);
  if (terms.size() == 2) {
    // Weights stay on the right, where they are packed. An adjoint would conjugate.
    const bool complex = op.dtype(0) == DType::kComplex64 || op.dtype(0) == DType::kComplex128;
    result = e.Contract(result, e.Simplify(terms[1], distinct + result.labels), distinct,
                        /*may_swap=*/op.constant(1) == nullptr, /*may_adjoin=*/!complex);
  }
  const Ref finished = e.Finish(result, output);
  return op.Expand(std::move(e), {finished});
}

constexpr OpDef kOps[] = {
    {"Einsum", "inputs: N * T -> output: T; T: number, equation: s", Einsum,
     kWidenHalves | kAnySizes},
};

}  // namespace

OpTable EinsumOps() { return kOps; }

}  // namespace runnel::internal

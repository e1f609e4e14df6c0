// Layer normalisation becomes one kernel, however it is spelt.
//
//   m = Mean(x, -1);  r = Rsqrt(Mean(SquaredDifference(x, m), -1) + epsilon)
//   x * (r * gamma) + (beta - m * (r * gamma))      =>   _LayerNorm(x, gamma, beta)
//
// Libraries arrange the arithmetic in many ways, and Keras goes through FusedBatchNorm. So instead
// of matching trees, the pass tracks what each tensor after a Mean is as a polynomial in x, m and
// r, and replaces any that comes out as a (x - m) r + b. An RMS norm is the same with the
// mean of the squares for a variance, and comes out as a x r + b.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// One for each column. Empty means zeros.
using Coefficients = std::vector<float>;

// A term's index is kX or kMean or neither, plus perhaps kR.
enum Term { kOne = 0, kX = 1, kMean = 2, kR = 3, kTerms = 6 };

struct Form {
  enum Kind { kPolynomial, kSquares, kVariance, kDeviation };

  Kind kind = kPolynomial;
  Port x;
  int64_t columns = 0;
  std::optional<float> epsilon = std::nullopt;  // Once the variance is involved.
  bool centered = true;  // The variance is about the mean, and not about zero.
  std::array<Coefficients, kTerms> terms = {};

  Form With(Kind other) const { return {other, x, columns, epsilon, centered}; }
  Form Only(int term, Coefficients coefficients = {}) const {
    Form form = With(kPolynomial);
    form.terms[term] = coefficients.empty() ? Coefficients(columns, 1) : std::move(coefficients);
    return form;
  }
};

void AddTo(Coefficients& sum, const Coefficients& a, const Coefficients& b) {
  sum.resize(a.size());
  for (size_t i = 0; i < a.size(); ++i) sum[i] += a[i] * b[i];
}

Form Sum(Form a, const Form& b, float sign) {
  for (int term = 0; term < kTerms; ++term) {
    if (!b.terms[term].empty()) AddTo(a.terms[term], b.terms[term], Coefficients(a.columns, sign));
  }
  return a;
}

std::optional<Form> Product(const Form& a, const Form& b) {
  Form product = a.With(Form::kPolynomial);
  for (int i = 0; i < kTerms; ++i) {
    for (int j = 0; j < kTerms; ++j) {
      if (a.terms[i].empty() || b.terms[j].empty()) continue;
      if ((i % kR != kOne && j % kR != kOne) || (i >= kR && j >= kR)) return std::nullopt;
      AddTo(product.terms[i + j], a.terms[i], b.terms[j]);
    }
  }
  return product;
}

bool IsCentred(const Form& form) {
  return form.kind == Form::kPolynomial &&
         form.terms == Sum(form.Only(kX), form.Only(kMean), -1).terms;
}

bool IsZero(const Form& form) {
  return form.kind == Form::kPolynomial && std::ranges::all_of(form.terms, &Coefficients::empty);
}

bool IsLayerNorm(const Form& form) {
  const auto& terms = form.terms;
  return terms[kX].empty() && terms[kMean].empty() && terms[kR].empty() &&
         !terms[kR + kX].empty() &&
         (form.centered ? std::ranges::equal(terms[kR + kX], terms[kR + kMean],
                                             [](float a, float b) { return a == -b; })
                        : terms[kR + kMean].empty());
}

// The constant that `port` is, or the scalar that fills it: Keras makes ones and zeros for each
// row.
Port ConstantBehind(Port port) {
  const Node& source = *BeforeReshapes(port).node;
  if (source.Is("Fill") && ConstantFloat(source.inputs[1])) return source.inputs[1];
  return port.constant() != nullptr ? port : Port();
}

class Tracker {
 public:
  explicit Tracker(const Graph& graph) : graph_(graph) {}

  // Takes the nodes in order, and forgets a Form once its last reader has been.
  std::shared_ptr<const Form> Track(const Node& node) {
    std::shared_ptr<const Form> form;
    if ((node.flags & kReshapes) != 0) {
      if (Find(node.inputs[0]) != nullptr) form = forms_.at(node.inputs[0].node);
    } else if (IsFloatOp(node) && node.types[0].sizes()) {
      if (std::optional<Form> own = FormOf(node)) form = std::make_shared<Form>(*std::move(own));
    }
    for (const Port& input : node.inputs) {
      if (input.node->readers.back() == &node) forms_.erase(input.node);
    }
    if (form != nullptr) forms_[&node] = form;
    return form;
  }

 private:
  const Form* Find(Port port) const {
    const auto found = forms_.find(port.node);
    return found != forms_.end() ? found->second.get() : nullptr;
  }

  std::optional<Form> FormOf(const Node& node) const {
    if (node.Is("Mean")) return Mean(node);
    if (node.inputs.empty() || node.inputs.size() > 2) return std::nullopt;
    for (const Port& input : node.inputs) {
      const Form* known = Find(input);
      if (known == nullptr) continue;
      std::optional<Form> form =
          node.inputs.size() == 1 ? Unary(node, *known) : Binary(node, *known);
      if (form) return form;
    }
    return std::nullopt;
  }

  std::optional<Form> Mean(const Node& node) const {
    const std::optional<ReducedRange> range = FindReducedRange(node);
    if (!range || range->inner != 1 || range->count == 1 || range->count > kMaxColumns)
      return std::nullopt;
    const Form* input = Find(node.inputs[0]);
    if (input != nullptr && input->kind == Form::kSquares && input->columns == range->count) {
      return Form{Form::kVariance, input->x, input->columns, 0.0F};
    }
    // tf.nn.moments corrects the variance by this, which is only rounding error.
    if (input != nullptr && IsCentred(*input) && input->columns == range->count)
      return input->With(Form::kPolynomial);
    if (const Node& source = *BeforeReshapes(node.inputs[0]).node; source.Is("Square"))
      return Form{Form::kVariance, BeforeReshapes(source.inputs[0]), range->count, 0.0F, false};
    return Form{.x = BeforeReshapes(node.inputs[0]), .columns = range->count}.Only(kMean);
  }

  static std::optional<Form> Unary(const Node& node, const Form& a) {
    if (node.Is("Square") && IsCentred(a)) return a.With(Form::kSquares);
    if (node.Is("Square") && IsZero(a)) return a;
    if (node.Is("Sqrt") && a.kind == Form::kVariance) return a.With(Form::kDeviation);
    if (a.kind == Form::kVariance ? node.Is("Rsqrt")
                                  : a.kind == Form::kDeviation && node.Is("Reciprocal"))
      return a.Only(kR);
    if (node.Is("Neg") && a.kind == Form::kPolynomial) return Sum(a.With(a.kind), a, -1);
    return std::nullopt;
  }

  // An input of an elementwise node in the terms of `context`, if it lines up with its rows.
  std::optional<Form> Operand(const Node& node, int index, const Form& context) const {
    const Port input = node.inputs[index];
    const Shape& result = *node.types[0].sizes();
    const Size size = CountOf(graph_, *context.x.sizes());
    const Size count = CountOf(graph_, result);
    const bool full = count == size;
    if (!size.known() || (!full && count * context.columns != size)) return std::nullopt;
    if (const Port constant = ConstantBehind(input)) {
      std::optional<Coefficients> values =
          ConstantColumns(constant, result, full ? context.columns : 1);
      if (!values) return std::nullopt;
      values->resize(context.columns, values->front());
      return context.Only(kOne, *std::move(values));
    }
    if (BeforeReshapes(input) == context.x) return context.Only(kX);
    const Form* form = Find(input);
    if (form == nullptr || form->x != context.x || form->columns != context.columns)
      return std::nullopt;
    if (form->epsilon && context.epsilon &&
        (form->epsilon != context.epsilon || form->centered != context.centered))
      return std::nullopt;
    // One number a row must be spread along the row: over trailing dimensions only.
    const Shape& shape = *input.sizes();
    const bool spreads = CountOf(graph_, shape) != count;
    for (int axis = 0; spreads && axis < result.rank(); ++axis) {
      const int own = axis - (result.rank() - shape.rank());
      const bool within_row =
          CountOf(graph_, result.Sub(axis)).constant().value_or(INT64_MAX) <= context.columns;
      if ((own < 0 ? 1 : shape[own]) != (within_row ? 1 : result[axis])) return std::nullopt;
    }
    return *form;
  }

  std::optional<Form> Binary(const Node& node, const Form& context) const {
    if (node.Is("Maximum") && context.kind == Form::kVariance && context.epsilon >= 0.0F &&
        ConstantFloat(node.inputs[1]) == 0.0F)
      return context;
    const bool adds = node.Is("AddV2");
    if (!adds && !node.IsAnyOf({"Sub", "Mul", "RealDiv", "SquaredDifference"})) return std::nullopt;
    std::optional<Form> a = Operand(node, 0, context);
    std::optional<Form> b = Operand(node, 1, context);
    if (!a || !b) return std::nullopt;
    a->centered = b->centered = a->epsilon ? a->centered : b->centered;
    a->epsilon = b->epsilon = a->epsilon ? a->epsilon : b->epsilon;
    if (adds && context.kind == Form::kVariance) {
      const std::optional<float> term =
          ConstantFloat(node.inputs[a->kind == Form::kVariance ? 1 : 0]);
      return term ? std::optional(Form{Form::kVariance, context.x, context.columns,
                                       *context.epsilon + *term, context.centered})
                  : std::nullopt;
    }
    if (node.Is("Sub") && a->kind == Form::kVariance && IsZero(*b)) return a;
    if (node.Is("RealDiv")) {
      if (b->kind != Form::kDeviation) return std::nullopt;
      b = b->Only(kR);
    }
    if (a->kind != Form::kPolynomial || b->kind != Form::kPolynomial) return std::nullopt;
    if (adds || node.Is("Sub")) return Sum(*a, *b, adds ? 1 : -1);
    const bool squares = node.Is("SquaredDifference")
                             ? IsCentred(Sum(*a, *b, -1)) || IsCentred(Sum(*b, *a, -1))
                             : IsCentred(*a) && IsCentred(*b);
    if (squares) return a->With(Form::kSquares);
    return node.Is("SquaredDifference") ? std::nullopt : Product(*a, *b);
  }

  const Graph& graph_;
  absl::flat_hash_map<const Node*, std::shared_ptr<const Form>> forms_;
};

}  // namespace

absl::Status FuseLayerNorms(Graph& graph, Environment& environment) {
  if (!MayReassociate(environment)) return absl::OkStatus();
  Tracker tracker(graph);
  for (Node* node : graph.Snapshot()) {
    const auto form = tracker.Track(*node);
    if (form == nullptr || (node->flags & kReshapes) != 0 || !IsLayerNorm(*form)) continue;
    Coefficients shift = form->terms[kOne];
    shift.resize(form->columns);
    Builder builder(graph, environment, *node);
    builder.Label(form->centered ? "LayerNorm" : "RmsNorm");
    const Port normalized = builder.Add(
        "_LayerNorm", {form->x, builder.Floats(form->terms[kR + kX]), builder.Floats(shift)},
        {{"epsilon", *form->epsilon}, {"centered", form->centered}});
    RETURN_IF_ERROR(builder.Replace(builder.Reshape(normalized, *node->types[0].sizes())));
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

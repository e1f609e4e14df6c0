// One spelling for the float32 arithmetic that Keras, transformers and people write in many ways,
// so that later passes need know only that one.
//
//   Add, Div, Inv                               =>   AddV2, RealDiv, Reciprocal
//   x / 4,  x * x,  1 / Sqrt(x)                 =>   x * 0.25,  Square(x),  Rsqrt(x)
//   Select(true, x, 0)                          =>   x
//   1 / (1 + Exp(-x))                           =>   Sigmoid(x)
//   Pow(x, 3)                                   =>   Square(x) * x
//   Sum(x) / <the number of terms>              =>   Mean(x)
//   e / Sum(e)  with  e = Exp(x - Max(x))       =>   Softmax(x)
//   Softmax(x + 1e-9)                           =>   Softmax(x)
//   0.5 * x * (1 + Erf(x / sqrt(2)))            =>   _Gelu(x), and likewise _GeluTanh(x)
//   Relu(x) - a * Relu(-x)                      =>   _PRelu(x, a)
//
// Under Precision::kExact, only the spellings that round alike become one.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "absl/strings/strip.h"
#include "kernels/engine/activation_constants.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// Rewrites the float32 tensors that fit a pattern.
class Rules {
 public:
  Rules(Graph& graph, Environment& environment) : graph_(graph), environment_(environment) {}

  void Apply(const Pattern& pattern, absl::FunctionRef<Port(Rewriter&)> build) {
    if (!status_.ok()) return;
    status_ = Rewrite(graph_, environment_, pattern,
                      [&](Rewriter& m) { return IsFloatOp(m.root()) ? build(m) : Port(); });
  }

  // To one op, which profiles then show in place of its parts.
  void Become(const Pattern& pattern, std::string_view op, const Pattern& x) {
    Apply(pattern, [&](Rewriter& m) {
      m.Label(std::string(absl::StripPrefix(op, "_")));
      return m.Add(op, {m[x]});
    });
  }

  bool exact() const { return !MayReassociate(environment_); }
  const absl::Status& status() const { return status_; }

 private:
  Graph& graph_;
  Environment& environment_;
  absl::Status status_;
};

Pattern Scalar() {
  return Pattern().Where([](Port port) { return ConstantFloat(port).has_value(); });
}

Pattern Scaled(const Pattern& x, double factor) {
  return x * About(factor) | x / About(1 / factor);
}

// In any order.
Pattern Product(const Pattern& a, const Pattern& b, const Pattern& c) {
  return a * b * c | a * c * b | b * c * a;
}

void Synonyms(Rules& rules) {
  rules.Apply(Is("Add|Div|Inv", {Pattern::Rest()}), [](Rewriter& m) {
    const Node& node = m.root();
    return m.Add(node.Is("Add") ? "AddV2" : node.Is("Div") ? "RealDiv" : "Reciprocal", node.inputs);
  });
  const Pattern x;
  const Pattern divisor = Scalar();
  rules.Apply(x / divisor, [&](Rewriter& m) {
    int exponent = 0;
    const float factor = 1 / *ConstantFloat(m[divisor]);
    const bool exact = std::abs(std::frexp(*ConstantFloat(m[divisor]), &exponent)) == 0.5F &&
                       std::isnormal(factor);
    return exact ? m.Add("Mul", {m[x], m.Constant(Value::Scalar(factor))}) : Port();
  });
  rules.Apply(x * x, [&](Rewriter& m) { return m.Add("Square", {m[x]}); });
  const Pattern root = Is("Sqrt", {x}).Unshared();
  rules.Apply(1.0F / root | Is("Reciprocal", {root}),
              [&](Rewriter& m) { return m.Add("Rsqrt", {m[x]}); });
  const Pattern truth =
      Pattern().Where([](Port port) { return IsNumber(port) && port.shape()->rank() == 0; });
  rules.Apply(Is("SelectV2", {truth, Pattern(), Pattern()}), [&](Rewriter& m) {
    const int chosen = *m[truth].constant()->data<bool>() ? 1 : 2;
    const Port other = m.root().inputs[3 - chosen];
    return other.sizes() == Shape() ? m.root().inputs[chosen] : Port();
  });
}

void Sigmoid(Rules& rules) {
  const Pattern x;
  rules.Become(1.0F / (1.0F + Is("Exp", {-x})), "Sigmoid", x);
}

// TensorFlow's own optimiser takes the square roots too, which differ from Pow at -0 and -infinity.
void Powers(Rules& rules) {
  const Pattern base;
  const Pattern exponent = Scalar();
  rules.Apply(Is("Pow", {base, exponent}), [&](Rewriter& m) {
    const Port x = m[base];
    const float power = *ConstantFloat(m[exponent]);
    if (power == 1) return x;
    if (power == 2) return m.Add("Square", {x});
    if (power == -1) return m.Add("Reciprocal", {x});
    if (rules.exact()) return Port();
    if (power == 3) return m.Add("Mul", {m.Add("Square", {x}), x});
    if (power == 4) return m.Add("Square", {m.Add("Square", {x})});
    if (power == 0.5F) return m.Add("Sqrt", {x});
    if (power == -0.5F) return m.Add("Rsqrt", {x});
    if (power == -2) return m.Add("Square", {m.Add("Reciprocal", {x})});
    return Port();
  });
}

// How many numbers go into each result of a reduction, if that is known and not zero.
std::optional<int64_t> TermsOf(const Node& reduction) {
  const std::optional<Dims> axes = ConstantInts(reduction.inputs[1]);
  const PartialShape& sizes = reduction.inputs[0].sizes();
  if (!axes || !sizes || !reduction.types[0].sizes()) return std::nullopt;
  Shape reduced;
  for (int axis = 0; axis < sizes->rank(); ++axis) {
    if (std::ranges::count(*axes, axis) + std::ranges::count(*axes, axis - sizes->rank()) > 0)
      reduced.Append((*sizes)[axis]);
  }
  return CheckShape(DType::kFloat32, reduced).ok() && reduced.size() > 0
             ? std::optional(reduced.size())
             : std::nullopt;
}

void Mean(Rules& rules) {
  const Pattern x;
  const Pattern axes;
  const Pattern sum = Is("Sum", {x, axes}).Unshared();
  const Pattern divisor = Scalar();
  const Pattern factor = Scalar();
  rules.Apply(sum / divisor | sum * factor, [&](Rewriter& m) {
    const std::optional<int64_t> terms = TermsOf(*m[sum].node);
    if (!terms) return Port();
    const auto count = static_cast<float>(*terms);
    if (m[divisor] ? ConstantFloat(m[divisor]) != count : ConstantFloat(m[factor]) != 1 / count)
      return Port();
    m.Label("Mean");
    return m.Add("Mean", {m[x], m[axes]}, {{"keep_dims", m[sum].node->attr("keep_dims")}});
  });
}

// Whether a reduction leaves one number for each row, in the row's place.
bool ReducesRows(Port reduced) {
  const Node& node = *reduced.node;
  const std::optional<Dims> axes = ConstantInts(node.inputs[1]);
  const PartialShape& shape = node.inputs[0].sizes();
  return node.attr("keep_dims").AsBool() && axes && axes->size() == 1 &&
         (axes->front() == -1 || (shape && axes->front() == shape->rank() - 1));
}

void Softmax(Rules& rules) {
  const Pattern x;
  const Pattern powers = Is("Exp", {x - Is("Max", {x, Pattern()}).Where(ReducesRows)});
  rules.Become(powers / Is("Sum", {powers, Pattern()}).Where(ReducesRows), "Softmax", x);
  // transformers adds 1e-9. A large number would round the scores away, and so has to stay.
  const Pattern small =
      Scalar().Where([](Port port) { return std::abs(*ConstantFloat(port)) <= 1; });
  rules.Become(Is("Softmax", {x + small}), "Softmax", x);
}

void Gelu(Rules& rules) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2;
  const Pattern x;
  const Pattern below = Scaled(x, -kRootHalf) | Scaled(-x, kRootHalf) | -Scaled(x, kRootHalf);
  const Pattern twice = (1.0F + Is("Erf", {Scaled(x, kRootHalf)})) | Is("Erfc", {below});
  rules.Become(Product(0.5F, x, twice), "_Gelu", x);

  const Pattern weight = About(kGeluCube);
  const Pattern square = Is("Square", {x});
  const Pattern cubic = Scaled(x + Product(weight, square, x), kGeluScale) |
                        Product(About(kGeluScale), x, 1.0F + (weight * square | weight * x * x));
  rules.Become(Product(0.5F, x, 1.0F + Is("Tanh", {cubic})), "_GeluTanh", x);
}

// An infinite slope would make NaN of the side that it does not apply to.
bool IsSlope(Port port) {
  const Value* value = port.constant();
  return value != nullptr && port.type() == TypeOf(*value) && port.dtype() == DType::kFloat32 &&
         value->size() <= kMaxColumns &&
         std::ranges::all_of(value->elements<float>(), [](float a) { return std::isfinite(a); });
}

void PRelu(Rules& rules) {
  const Pattern x;
  const Pattern slope = Pattern().Where(IsSlope);
  const Pattern negated = Pattern().Where(IsSlope);
  const Pattern above = Is("Relu", {x}) | Is("Maximum", {x, 0.0F});
  const Pattern depth = Is("Relu", {-x});
  const Pattern sum =
      (above - slope * depth) | (above + (negated * depth | slope * Is("Minimum", {x, 0.0F}) |
                                          Product(slope, x - Is("Abs", {x}), 0.5F)));
  // Select refuses branches that only broadcast against each other, so its shape has to be known.
  const Pattern chosen =
      (Is("Select|SelectV2", {Is("Greater|GreaterEqual", {x, 0.0F}), x, slope * x}) |
       Is("Select|SelectV2", {Is("Less|LessEqual", {x, 0.0F}), slope * x, x}))
          .Where([](Port port) {
            const auto whole = [&](Port input) {
              return input.sizes() && input.sizes() == port.sizes();
            };
            return port.node->Is("SelectV2") || std::ranges::all_of(port.node->inputs, whole);
          });
  const Pattern gentle = slope.Where(
      [](Port port) { return ConstantFloat(port) > 0.0F && ConstantFloat(port) <= 1.0F; });
  rules.Apply(sum | chosen | Is("Maximum", {x, gentle * x}), [&](Rewriter& m) {
    m.Label("PRelu");
    if (m[slope]) return m.Add("_PRelu", {m[x], m[slope]});
    const Value& given = *m[negated].constant();
    std::vector<float> slopes(given.size());
    std::ranges::transform(given.elements<float>(), slopes.begin(), std::negate());
    return m.Add("_PRelu", {m[x], m.Constant(Value::Of<float>(given.shape(), slopes))});
  });
}

}  // namespace

absl::Status Canonicalize(Graph& graph, Environment& environment) {
  Rules rules(graph, environment);
  for (const auto apply : {Synonyms, Powers}) apply(rules);
  if (rules.exact()) return rules.status();
  for (const auto apply : {Mean, Sigmoid, Softmax, Gelu, PRelu}) apply(rules);
  return rules.status();
}

}  // namespace runnel::internal

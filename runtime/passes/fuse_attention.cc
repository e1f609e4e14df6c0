// Attention becomes one kernel, which never holds all the scores. Whatever is done to each score on
// its way to the softmax becomes that kernel's program, so masks, scales and biases need no
// patterns of their own.
//
//   BatchMatMul(Softmax(BatchMatMul(q, k) / 8 + mask), v)   =>   _Attention(q, k, v, mask)
//
// Keras 3 also multiplies the weights by the mask, which becomes the kernel's gate.

#include <algorithm>
#include <numeric>

#include "kernels/dense/attention.h"
#include "kernels/dense/fusion.h"
#include "kernels/dense/map.h"
#include "kernels/dense/matmul.h"
#include "kernels/math/vectorized.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

constexpr size_t kMaxSteps = 8;

Shape BatchOf(Port matrices) { return matrices.sizes()->Sub(0, matrices.sizes()->rank() - 2); }
Shape MatrixOf(Port matrices) { return matrices.sizes()->Sub(matrices.sizes()->rank() - 2); }

// A product that no pass has added to, with no weights in it.
bool IsPlainProduct(Port port) {
  const Node& node = *port.node;
  return IsTunedMatMul(node) && port.sizes() && node.attr("fusion").As<Fusion>() == nullptr &&
         node.attr("transposes").As<Transposes>() == nullptr && node.inputs[0].sizes() &&
         node.inputs[1].sizes() && node.inputs[1].constant() == nullptr;
}

// Whether the node is a reshape that only regroups the batch dimensions.
bool Regroups(Node& node) {
  return (node.flags & kReshapes) != 0 && node.inputs[0].sizes()->rank() >= 2 &&
         node.types[0].sizes()->rank() >= 2 && MatrixOf(node.inputs[0]) == MatrixOf(node.output());
}

Port BeforeRegrouping(Port port) { return Regroups(*port.node) ? port.node->inputs[0] : port; }

// An elementwise op whose input `scores` holds the scores.
struct Step {
  Node* node;
  size_t scores;
};

// Follows the scores back from `port` to their product, which it returns. `steps` gains what lies
// between, in order.
Node* FindScores(Port port, Port guard, size_t depth, std::vector<Step>& steps) {
  Node& node = *port.node;
  if (!IsFloatOp(node) || node.only_reader() == nullptr || node.guard != guard || !port.sizes())
    return nullptr;
  if (IsPlainProduct(port)) return &node;
  if (depth == 2 * kMaxSteps) return nullptr;
  if (Regroups(node)) return FindScores(node.inputs[0], guard, depth + 1, steps);
  const auto whole = [&](Port input) { return input.sizes() == port.sizes(); };
  const auto ranked = [](Port input) { return input.sizes().has_value(); };
  if (((node.flags & kVectorized) == 0 && !node.Is("SelectV2") &&
       !(node.Is("Select") && std::ranges::all_of(node.inputs, whole))) ||
      !std::ranges::all_of(node.inputs, ranked))
    return nullptr;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Node* const product =
        whole(node.inputs[i]) ? FindScores(node.inputs[i], guard, depth + 1, steps) : nullptr;
    if (product == nullptr) continue;
    steps.push_back({&node, i});
    return product;
  }
  return nullptr;
}

Shape WithoutLeadingOnes(const Shape& shape) {
  const auto* const first = std::ranges::find_if(shape, [](int64_t size) { return size != 1; });
  return shape.Sub(static_cast<int>(first - shape.begin()));
}

// Whether each operand of `steps` means the same for scores of this shape.
bool Suits(const Shape& scores, std::span<const Step> steps) {
  for (const auto [node, index] : steps) {
    const Shape& own = *node->types[0].sizes();
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const int rank = i == index ? 0 : WithoutLeadingOnes(*node->inputs[i].sizes()).rank();
      if (rank > scores.rank() || scores.Sub(scores.rank() - rank) != own.Sub(own.rank() - rank))
        return false;
    }
  }
  return true;
}

// The factor, if the step only multiplies or divides the scores by a constant.
std::optional<float> FactorOf(const Step& step) {
  const Node& node = *step.node;
  if (!node.Is("Mul") && !(node.Is("RealDiv") && step.scores == 0)) return std::nullopt;
  const float number = ConstantFloat(node.inputs[1 - step.scores]).value_or(0);
  const float factor = node.Is("Mul") ? number : 1 / number;
  return std::isnormal(factor) ? std::optional(factor) : std::nullopt;
}

// The program for `steps`, whose operands are appended to `operands`.
std::shared_ptr<MapProgram> Compile(Builder& builder, std::span<const Step> steps,
                                    std::vector<Port>& operands) {
  // Until the operands are counted, these stand for the registers after them.
  enum : uint8_t { kOutput = 253, kRunning, kMask };
  const auto operand = [&](Port port) {
    operands.push_back(port ? builder.Reshape(port, WithoutLeadingOnes(*port.sizes())) : port);
    return static_cast<uint8_t>(operands.size());
  };
  const auto program = std::make_shared<MapProgram>();
  for (const Step& step : steps) {
    const Node& node = *step.node;
    const bool selects = (node.flags & kVectorized) == 0;
    uint8_t read[3] = {kMask, 0, 0};
    if (selects) {
      const uint8_t ones =
          operand(builder.Add("Cast", {node.inputs[0]}, {{"DstT", DType::kFloat32}}));
      program->code.push_back({VectorFunctionOf("Greater"), kMask, ones,
                               operand(builder.Constant(Value::Scalar(0.0F)))});
    }
    for (size_t i = selects ? 1 : 0; i < node.inputs.size(); ++i)
      read[i] = i != step.scores ? operand(node.inputs[i]) : &step == steps.data() ? 0 : kRunning;
    program->code.push_back({selects ? MapInstruction::kSelect : VectorFunctionOf(node.op->name),
                             &step == &steps.back() ? kOutput : kRunning, read[0], read[1],
                             read[2]});
  }
  for (MapInstruction& instruction : program->code) {
    for (uint8_t* number : {&instruction.out, &instruction.a, &instruction.b, &instruction.c}) {
      if (*number < kOutput) continue;
      program->temporaries = std::max(program->temporaries, *number - kOutput);
      *number = *number - kOutput + operands.size() + 1;
    }
  }
  return program;
}

// An operand of `product`, for batch dimensions that are `batch` instead of the product's own.
Port Regrouped(Builder& builder, Node& product, int input, const Shape& batch) {
  const Port operand = product.inputs[input];
  const Shape own = BatchOf(operand);
  if (batch == BatchOf(product.output()))
    return builder.Reshape(operand, Shape(Dims(batch.rank() - own.rank(), 1)) + *operand.sizes());
  return own == BatchOf(product.output()) ? builder.Reshape(operand, batch + MatrixOf(operand))
                                          : Port();
}

// The step, if `weights` are a softmax times one number for each key.
std::optional<Step> GateOf(Port weights, Port guard) {
  Node& node = *weights.node;
  if (!node.Is("Mul") || node.only_reader() == nullptr || node.guard != guard) return std::nullopt;
  const size_t softmax = node.inputs[0].node->Is("Softmax") ? 0 : 1;
  const PartialShape& gate = node.inputs[1 - softmax].sizes();
  const bool fits = node.inputs[softmax].sizes() == weights.sizes() && gate && gate->rank() > 0 &&
                    gate->back() == weights.sizes()->back();
  return fits ? std::optional(Step{&node, softmax}) : std::nullopt;
}

Port Attend(Rewriter& m) {
  Node& weighing = m.root();
  const Port weights = BeforeRegrouping(weighing.inputs[0]);
  const std::optional<Step> gate = GateOf(weights, weighing.guard);
  Node& softmax = *(gate ? gate->node->inputs[gate->scores] : weights).node;
  if (!softmax.Is("Softmax") || softmax.only_reader() == nullptr ||
      softmax.guard != weighing.guard || weighing.inputs[0].node->only_reader() == nullptr ||
      TransposesB(weighing) || BatchOf(weighing.inputs[0]) != BatchOf(weighing.output()))
    return {};
  std::vector<Step> steps;
  Node* const product = FindScores(softmax.inputs[0], weighing.guard, 0, steps);
  if (product == nullptr || steps.size() > kMaxSteps - 1) return {};
  const std::optional<float> scale = steps.empty() ? std::nullopt : FactorOf(steps[0]);
  if (scale) steps.erase(steps.begin());

  // Heads that were folded into the batch are best taken apart again, to be read where they were.
  std::vector<Shape> batches = {BatchOf(product->output())};
  if (BatchOf(product->inputs[0]) == batches[0])
    batches.insert(batches.begin(), BatchOf(BeforeRegrouping(product->inputs[0])));
  for (const Step& step : steps) batches.push_back(BatchOf(step.node->output()));
  for (const Shape& batch : batches) {
    const Shape scores = batch + MatrixOf(product->output());
    if (!Suits(scores, steps) || (gate && !Suits(scores, {&*gate, 1}))) continue;
    std::vector<Port> inputs = {Regrouped(m, *product, 0, batch), Regrouped(m, *product, 1, batch),
                                Regrouped(m, weighing, 1, batch)};
    if (std::ranges::count(inputs, Port()) > 0) continue;
    const auto layout = std::make_shared<AttentionLayout>();
    if (!TransposesB(*product)) {
      Dims& swap = layout->k.permutation = Dims(batch.rank() + 2);
      std::iota(swap.begin(), swap.end(), 0);
      std::swap(swap.end()[-1], swap.end()[-2]);
    }
    Attrs attrs = {{"scale", scale.value_or(1)}, {"layout", Attr::Native(layout)}};
    std::vector<Port> operands;
    if (!steps.empty()) attrs.Set("program", Attr::Native(Compile(m, steps, operands)));
    inputs.insert(inputs.end(), operands.begin(), operands.end());
    if (gate) {
      const Port factors = gate->node->inputs[1 - gate->scores];
      inputs.push_back(m.Reshape(factors, WithoutLeadingOnes(*factors.sizes())));
      attrs.Set("gated", true);
    }
    m.NameAfter(softmax);
    m.Label("Attention");
    return m.Reshape(m.Add("_Attention", std::move(inputs), std::move(attrs)),
                     *weighing.types[0].sizes());
  }
  return {};
}

}  // namespace

absl::Status FuseAttention(Graph& graph, Environment& environment) {
  // The kernel sums the weighted values first, and divides by the softmax's total afterwards.
  if (!MayReassociate(environment)) return absl::OkStatus();
  return Rewrite(
      graph, environment,
      Is("MatMul|BatchMatMul|BatchMatMulV2", {Pattern(), Pattern()}).Where(IsPlainProduct), Attend);
}

}  // namespace runnel::internal

// A matrix product reads and writes through strides instead of through Transposes, and two
// Transposes in a row become one.
//
//   Transpose(BatchMatMul(Transpose(a), Transpose(b)))   =>   BatchMatMul(a, b)

#include <algorithm>
#include <memory>

#include "kernels/dense/matmul.h"
#include "kernels/dense/permutation.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

absl::Status Compose(Graph& graph, Environment& environment) {
  const Pattern x;
  const Pattern inner = Transposed(x, false);
  return Rewrite(graph, environment, Transposed(inner, false), [&](Rewriter& m) {
    const Dims both = Permuted(PermutationOf(m[inner]), PermutationOf(m.root().output()));
    if (std::ranges::is_sorted(both)) return m[x];
    if (m[inner].node->only_reader() == nullptr) return Port();
    return m.Add("Transpose", {m[x], m.Constant(Value::Of<int64_t>({std::ssize(both)}, both))});
  });
}

// A product that does not permute its `part` yet.
Pattern Unpermuted(std::vector<Pattern> inputs, Dims Transposes::* part) {
  return Is("MatMul|BatchMatMul|BatchMatMulV2", std::move(inputs)).Where([part](Port port) {
    return IsTunedMatMul(*port.node) && port.sizes() &&
           (Transposes::Of(port.node->attr("transposes")).*part).empty();
  });
}

Port AddPermuting(Builder& builder, const Node& product, std::vector<Port> inputs,
                  Dims Transposes::* part, Port transposed) {
  const auto transposes = std::make_shared<Transposes>(Transposes::Of(product.attr("transposes")));
  *transposes.*part = PermutationOf(transposed);
  builder.NameAfter(product);
  return builder.AddLike(product, std::move(inputs), {{"transposes", Attr::Native(transposes)}});
}

absl::Status FoldResults(Graph& graph, Environment& environment) {
  // With shared weights, one tall product and a Transpose beat many short products.
  const Pattern varying = Pattern().Where([](Port port) { return port.constant() == nullptr; });
  const Pattern product = Unpermuted({Pattern(), varying}, &Transposes::result).Unshared();
  return Rewrite(graph, environment, Transposed(product, true), [&](Rewriter& m) {
    const Node& node = *m[product].node;
    return AddPermuting(m, node, node.inputs, &Transposes::result, m.root().output());
  });
}

absl::Status FoldOperands(Graph& graph, Environment& environment, int index) {
  const auto part = index == 0 ? &Transposes::a : &Transposes::b;
  const Pattern x;
  const Pattern transposed = Transposed(x, /*keeping_last=*/index == 0);
  std::vector<Pattern> operands = {Pattern(), Pattern(), Pattern::Rest()};
  operands[index] = transposed;
  return Rewrite(graph, environment, Unpermuted(operands, part), [&](Rewriter& m) {
    std::vector<Port> inputs = m.root().inputs;
    inputs[index] = m[x];
    return AddPermuting(m, m.root(), std::move(inputs), part, m[transposed]);
  });
}

}  // namespace

absl::Status FoldTransposes(Graph& graph, Environment& environment) {
  RETURN_IF_ERROR(Compose(graph, environment));
  RETURN_IF_ERROR(FoldResults(graph, environment));
  RETURN_IF_ERROR(FoldOperands(graph, environment, 0));
  return FoldOperands(graph, environment, 1);
}

}  // namespace runnel::internal

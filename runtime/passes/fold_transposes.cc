// A matrix product reads and writes through strides instead of through Transposes. This is what
// splits the heads of attention and joins them again.
//
//   Transpose(BatchMatMul(Transpose(a), Transpose(b)))   =>   BatchMatMul(a, b)

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

// The permutation, if `node` is a Transpose that really moves elements.
std::optional<Dims> PermutationOf(const Node& node, bool keeping_last) {
  if (!node.Is("Transpose") || !node.types[0].shape || (node.flags & kReshapes) != 0)
    return std::nullopt;
  std::optional<Dims> permutation = ConstantInts(node.inputs[1]);
  if (!permutation || permutation->empty()) return std::nullopt;
  const int64_t rank = std::ssize(*permutation);
  for (int64_t& axis : *permutation) axis = (axis + rank) % rank;
  return keeping_last && permutation->back() != rank - 1 ? std::nullopt : permutation;
}

}  // namespace

absl::Status FoldTransposes(Graph& graph) {
  std::vector<bool> taken(graph.nodes().size());
  for (const auto& node : graph.nodes()) {
    if (!IsTunedMatMul(*node) || !node->types[0].shape) continue;
    Transposes transposes;
    bool changed = false;
    for (const int i : {0, 1}) {
      const Node& source = *node->inputs[i].node;
      const std::optional<Dims> permutation = PermutationOf(source, /*keeping_last=*/i == 0);
      if (!permutation || taken[source.id]) continue;
      (i == 0 ? transposes.a : transposes.b) = *permutation;
      node->inputs[i] = source.inputs[0];
      changed = true;
    }
    // With shared weights, one tall product and a Transpose beat many short products.
    Node* reader = node->inputs[1].constant() == nullptr ? node->only_reader() : nullptr;
    if (node->inputs.size() > Fusion::kAddend) reader = nullptr;
    if (const auto permutation = reader != nullptr ? PermutationOf(*reader, true) : std::nullopt) {
      transposes.result = *permutation;
      node->types = reader->types;
      graph.Replace(reader->output(), node->output());
      taken[reader->id] = changed = true;
    }
    if (!changed) continue;
    node->attrs.Set("transposes", Attr::Native(std::make_shared<Transposes>(transposes)));
    graph.NoteEdit();
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

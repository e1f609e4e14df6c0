// Attention reads its heads where they lie, and writes them side by side, so that splitting them
// and joining them again moves nothing.
//
//   Transpose(_Attention(Transpose(Reshape(Split(x):0)), ...))   =>   _Attention(Reshape(x), ...)

#include "kernels/dense/attention.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

using View = AttentionLayout::View;

// Makes `view` and `input` read past a Transpose, if the kernel can.
void FoldTranspose(Port& input, View& view, bool keeping_last) {
  Match match;
  if (view.axis >= 0 || !match.Find(Transposed(Pattern(), keeping_last), input)) return;
  const Dims inner = PermutationOf(input);
  for (int64_t& axis : view.permutation) axis = inner[axis];
  if (view.permutation.empty()) view.permutation = inner;
  input = input.node->inputs[0];
}

// Likewise past a Split of the last dimension, whose part is then cut into heads.
void FoldSplit(Builder& builder, Port& input, View& view) {
  const Port part = BeforeReshapes(input);
  const Node& split = *part.node;
  if (view.axis >= 0 || !split.IsAnyOf({"Split", "SplitV"}) ||
      split.guard != builder.root().guard || !part.sizes())
    return;
  const Port whole = split.inputs[split.Is("Split") ? 1 : 0];
  const std::optional<Dims> along = ConstantInts(split.inputs[split.Is("Split") ? 0 : 2]);
  Shape heads = *input.sizes();
  const int axis = heads.rank() - 2;
  const int64_t depth = heads.back();
  const int64_t columns = whole.sizes()->back();
  if ((along != Dims{-1} && along != Dims{whole.sizes()->rank() - 1}) || depth <= 0 ||
      heads[axis] <= 0 || columns < 0 || columns % depth != 0 ||
      part.sizes()->back() != heads[axis] * depth)
    return;
  int64_t first = 0;
  for (int i = 0; i < part.index; ++i) {
    const int64_t length = split.types[i].sizes()->back();
    if (length < 0 || length % depth != 0) return;
    first += length / depth;
  }
  const int64_t count = std::exchange(heads[axis], columns / depth);
  if (const Port all = builder.Reshape(whole, heads)) {
    input = all;
    view = {axis, first, count, view.permutation};
  }
}

AttentionLayout LayoutOf(const Node& attention) {
  return *attention.attr("layout").As<AttentionLayout>();
}

Port AddWith(Builder& builder, const Node& attention, std::vector<Port> inputs,
             const AttentionLayout& layout) {
  builder.NameAfter(attention);
  return builder.AddLike(attention, std::move(inputs),
                         {{"layout", Attr::Native(std::make_shared<AttentionLayout>(layout))}});
}

}  // namespace

absl::Status FoldHeads(Graph& graph, Environment& environment) {
  const Pattern attention = Is("_Attention", {Pattern::Rest()}).Where([](Port port) {
    return port.sizes() && LayoutOf(*port.node).result.empty();
  });
  RETURN_IF_ERROR(Rewrite(graph, environment, attention, [](Rewriter& m) {
    std::vector<Port> inputs = m.root().inputs;
    AttentionLayout layout = LayoutOf(m.root());
    int i = 0;
    for (View* view : {&layout.q, &layout.k, &layout.v}) {
      FoldTranspose(inputs[i], *view, /*keeping_last=*/view != &layout.k);
      FoldSplit(m, inputs[i++], *view);
    }
    return inputs != m.root().inputs ? AddWith(m, m.root(), std::move(inputs), layout) : Port();
  }));
  return Rewrite(graph, environment, Transposed(attention.Unshared(), true), [&](Rewriter& m) {
    const Node& node = *m[attention].node;
    AttentionLayout layout = LayoutOf(node);
    layout.result = PermutationOf(m.root().output());
    return AddWith(m, node, node.inputs, layout);
  });
}

}  // namespace runnel::internal

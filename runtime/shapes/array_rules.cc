// The rules of the ops that reshape, join, repeat and gather.

#include <algorithm>
#include <set>

#include "runtime/shapes/rule.h"

namespace runnel::internal {
namespace {

void Identity(Inference& op) {
  if (op.output_count() == 1 && op.sizes(0)) return op.Relabel(*op.sizes(0));
  for (int i = 0; i < op.output_count(); ++i) op.Output(i, op.sizes(i));
}

void EnsureShape(Inference& op) {
  const PartialShape& wanted = op.attr("shape").AsShape();
  if (!wanted) return Identity(op);
  Sizes sizes = op.Ranked(0, wanted->rank());
  for (int axis = 0; axis < wanted->rank(); ++axis) {
    if ((*wanted)[axis] >= 0) sizes[axis] = op.Unify(sizes[axis], (*wanted)[axis]);
  }
  op.Relabel(std::move(sizes));
}

void Reshape(Inference& op) {
  if (!op.elements(1) || op.sizes(1)->size() > 1) return;
  Sizes sizes = *op.elements(1);
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = 1;
  for (Size& size : sizes) {
    if (!size.constant() && op.AtLeast(size, 0) != true) size = Size::Unknown();  // It may be -1.
  }
  const Size count = op.sizes(0) ? Product(*op.sizes(0)) : Size::Unknown();
  const Size rest = Product(sizes);
  if (open == sizes.end()) {
    op.Unify(count, rest);
  } else {
    *open = op.AtLeast(rest, 1) == true ? count / rest : Size::Unknown();
    if (!open->known()) op.MayFail();
  }
  op.Relabel(std::move(sizes));
}

void ExpandDims(Inference& op) {
  if (!op.sizes(0)) return;
  Sizes sizes = *op.sizes(0);
  const std::optional<int> axis = op.Axis(op.Int(1), std::ssize(sizes) + 1);
  if (!axis) return op.Output(0, Unknowns(std::ssize(sizes) + 1));
  sizes.insert(sizes.begin() + *axis, 1);
  op.Relabel(std::move(sizes));
}

void Squeeze(Inference& op) {
  if (!op.sizes(0)) return;
  const Sizes& sizes = *op.sizes(0);
  std::set<std::optional<int>> listed;
  for (const int64_t axis : op.attr("squeeze_dims").AsInts())
    listed.insert(op.Axis(axis, std::ssize(sizes)));
  Sizes kept;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    const Size& size = sizes[axis];
    if (listed.contains(axis)) {
      op.Unify(size, 1);
    } else if (!listed.empty() || size == 0 || op.AtLeast(size, 2) == true) {
      kept.push_back(size);
    } else if (!op.Equal(size, 1)) {
      return;
    }
  }
  op.Relabel(std::move(kept));
}

void Transpose(Inference& op) {
  if (!op.elements(1)) {
    if (op.sizes(0)) op.Output(0, Unknowns(std::ssize(*op.sizes(0))));
    return;
  }
  const Sizes sizes = op.Ranked(0, std::ssize(*op.elements(1)));
  const std::optional<Dims> permutation = op.Ints(1);
  op.Output(0, permutation ? Permute(sizes, *permutation) : Unknowns(std::ssize(sizes)));
}

// The rank of any of the inputs in [first, end), which all have the same.
std::optional<int64_t> CommonRank(const Inference& op, int first, int end) {
  for (int i = first; i < end; ++i) {
    if (op.sizes(i)) return std::ssize(*op.sizes(i));
  }
  return std::nullopt;
}

void Concat(Inference& op) {
  const int first = op.Is("Concat") ? 1 : 0;
  const int end = first + op.input_count() - 1;
  const std::optional<int64_t> rank = CommonRank(op, first, end);
  if (!rank) return;
  const std::optional<int> axis = op.Axis(op.Int(first == 0 ? end : 0), *rank);
  if (!axis) return op.Output(0, Unknowns(*rank));
  Sizes whole = op.Ranked(first, *rank);
  for (int i = first + 1; i < end; ++i) {
    const Sizes part = op.Ranked(i, *rank);
    for (int k = 0; k < *rank; ++k)
      whole[k] = k == axis ? whole[k] + part[k] : op.Unify(whole[k], part[k]);
  }
  op.Output(0, std::move(whole));
}

void Pack(Inference& op) {
  const std::optional<int64_t> rank = CommonRank(op, 0, op.input_count());
  const std::optional<int> axis = rank ? op.Axis(op.attr("axis").AsInt(), *rank + 1) : std::nullopt;
  if (!axis) return;
  Sizes whole = op.Ranked(0, *rank);
  for (int i = 1; i < op.input_count(); ++i) whole = op.Unify(whole, op.Ranked(i, *rank));
  whole.insert(whole.begin() + *axis, op.input_count());
  op.Output(0, std::move(whole));
}

void Tile(Inference& op) {
  if (!op.elements(1)) return;
  Sizes sizes = op.Ranked(0, std::ssize(*op.elements(1)));
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i] * (*op.elements(1))[i];
  op.Output(0, std::move(sizes));
}

void Pad(Inference& op) {
  if (!op.elements(1) || op.elements(1)->size() % 2 != 0) return;
  const Sizes& pads = *op.elements(1);
  Sizes sizes = op.Ranked(0, std::ssize(pads) / 2);
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i] + pads[2 * i] + pads[2 * i + 1];
  op.Output(0, std::move(sizes));
}

template <int kInput>
void ShapedBy(Inference& op) {
  op.Output(0, op.elements(kInput));
}

void Gather(Inference& op) {
  if (!op.sizes(0) || !op.sizes(1)) return;
  const Sizes& params = *op.sizes(0);
  const Sizes& indices = *op.sizes(1);
  const bool v2 = op.Is("GatherV2");
  const std::optional<int> axis = op.Axis(v2 ? op.Int(2) : 0, std::ssize(params));
  int64_t batch = v2 ? op.attr("batch_dims").AsInt() : 0;
  if (batch < 0) batch += std::ssize(indices);
  if (!axis || batch < 0 || batch > std::min<int64_t>(*axis, std::ssize(indices))) return;
  const Sizes outer =
      Join(op.Unify(Sub(params, 0, batch), Sub(indices, 0, batch)), Sub(params, batch, *axis));
  op.Output(0, Join(Join(outer, Sub(indices, batch)), Sub(params, *axis + 1)));
}

void GatherNd(Inference& op) {
  if (!op.sizes(0) || !op.sizes(1) || op.sizes(1)->empty()) return;
  const Sizes& indices = *op.sizes(1);
  const std::optional<int64_t> depth = indices.back().constant();
  if (depth && *depth <= std::ssize(*op.sizes(0)))
    op.Output(0, Join(Sub(indices, 0, std::ssize(indices) - 1), Sub(*op.sizes(0), *depth)));
}

void OneHot(Inference& op) {
  if (!op.sizes(0)) return;
  Sizes sizes = *op.sizes(0);
  const std::optional<int> axis = op.Axis(op.attr("axis").AsInt(), std::ssize(sizes) + 1);
  if (!axis) return;
  const bool given = op.elements(1) && op.elements(1)->size() == 1;
  sizes.insert(sizes.begin() + *axis, given ? op.elements(1)->front() : Size::Unknown());
  op.Output(0, std::move(sizes));
}

void Where(Inference& op) {
  op.Output(0, Sizes{Size::Unknown(), op.sizes(0) ? std::ssize(*op.sizes(0)) : Size::Unknown()});
}

// Every output has this rank, and no more is known.
template <int kRank>
void OfRank(Inference& op) {
  for (int i = 0; i < op.output_count(); ++i) op.Output(i, Unknowns(kRank));
}

// The op checks the elements against input 1, in which a scalar says nothing.
void StackList(Inference& op) {
  const int given = op.Is("TensorListGather") ? 2 : 1;
  if (op.elements(given) && op.sizes(given)->size() == 1)
    op.Output(0, Unknowns(std::ssize(*op.elements(given)) + 1));
}

constexpr Rule kRules[] = {
    {"Identity IdentityN PreventGradient Snapshot StopGradient", Identity},
    {"EnsureShape", EnsureShape},
    {"Reshape", Reshape},
    {"ExpandDims", ExpandDims},
    {"Squeeze", Squeeze},
    {"Transpose ConjugateTranspose", Transpose},
    {"Concat ConcatV2", Concat},
    {"Pack", Pack},
    {"Tile", Tile},
    {"Pad PadV2 MirrorPad", Pad},
    {"Fill RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal "
     "StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomNormal "
     "StatelessRandomNormalV2",
     ShapedBy<0>},
    {"BroadcastTo SparseToDense", ShapedBy<1>},
    {"ScatterNd", ShapedBy<2>},
    {"Gather GatherV2", Gather},
    {"GatherNd", GatherNd},
    {"OneHot", OneHot},
    {"Where", Where},
    {"TensorListStack TensorListGather", StackList},
    {"Size Rank L2Loss", OfRank<0>},
    {"Shape ShapeN Unique UniqueWithCounts ListDiff NonMaxSuppression NonMaxSuppressionV2 "
     "NonMaxSuppressionV3",
     OfRank<1>},
    {"Multinomial StatelessMultinomial", OfRank<2>},
    {"AudioSpectrogram Mfcc", OfRank<3>},
};

}  // namespace

std::span<const Rule> ArrayRules() { return kRules; }

}  // namespace runnel::internal

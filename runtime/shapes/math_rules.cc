// The rules of elementwise ops, reductions and products.

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kernels/dense/attention.h"
#include "kernels/dense/matmul.h"
#include "runtime/shapes/rule.h"

namespace runnel::internal {
namespace {

void LikeFirst(Inference& op) { op.Output(0, op.sizes(0)); }

// Inputs from `kFirst` on have one shape.
template <int kFirst>
void AllAlike(Inference& op) {
  std::optional<Sizes> sizes;
  for (int i = kFirst; i < op.input_count(); ++i) {
    if (op.sizes(i)) sizes = sizes ? op.Unify(*sizes, *op.sizes(i)) : op.sizes(i);
  }
  op.Output(0, std::move(sizes));
}

void ReduceAlong(Inference& op, const std::optional<Dims>& axes, bool keeps) {
  if (!op.sizes(0)) return;
  const Sizes& sizes = *op.sizes(0);
  if (!axes) {
    if (keeps) op.Output(0, Unknowns(std::ssize(sizes)));
    return;
  }
  std::set<std::optional<int>> reduced;
  for (const int64_t axis : *axes) reduced.insert(op.Axis(axis, std::ssize(sizes)));
  Sizes result;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (keeps || !reduced.contains(axis))
      result.push_back(reduced.contains(axis) ? 1 : sizes[axis]);
  }
  op.Output(0, std::move(result));
}

void Reduce(Inference& op) { ReduceAlong(op, op.Ints(1), op.attr("keep_dims").AsBool()); }
void ArgExtreme(Inference& op) { ReduceAlong(op, op.Ints(1), false); }

void TopK(Inference& op) {
  if (!op.sizes(0) || op.sizes(0)->empty()) return;
  Sizes sizes = *op.sizes(0);
  const Sizes k = op.Is("TopK") ? Sizes{op.attr("k").AsInt()} : op.elements(1).value_or(Sizes());
  sizes.back() = k.size() == 1 ? k[0] : Size::Unknown();
  op.Output(0, sizes);
  op.Output(1, sizes);
}

void Range(Inference& op) {
  const auto scalar = [&](int i) {
    return op.elements(i) && op.elements(i)->size() == 1 ? op.elements(i)->front()
                                                         : Size::Unknown();
  };
  const Size count = (scalar(1) - scalar(0)) / scalar(2);
  op.Output(0, Sizes{scalar(2).constant() ? count : Size::Unknown()});
}

void CrossEntropy(Inference& op) {
  Sizes sizes = op.Ranked(0, 2);
  if (op.Is("SoftmaxCrossEntropyWithLogits"))
    sizes = op.sizes(1) ? op.Broadcast(sizes, *op.sizes(1)) : Unknowns(2);
  op.Output(0, Sub(sizes, 0, 1));
  op.Output(1, sizes);
}

void MatMul(Inference& op) {
  const bool batched = !op.Is("MatMul");
  if (batched && (!op.sizes(0) || !op.sizes(1))) return;
  const Transposes transposes =
      op.Is("BatchMatMulV3") ? Transposes() : Transposes::Of(op.attr("transposes"));
  std::optional<Sizes> a = Permute(batched ? *op.sizes(0) : op.Ranked(0, 2), transposes.a);
  std::optional<Sizes> b = Permute(batched ? *op.sizes(1) : op.Ranked(1, 2), transposes.b);
  if (!a || !b || a->size() < 2 || b->size() < 2) return;
  if (op.attr(batched ? "adj_x" : "transpose_a").AsBool()) std::swap(a->end()[-1], a->end()[-2]);
  if (op.attr(batched ? "adj_y" : "transpose_b").AsBool()) std::swap(b->end()[-1], b->end()[-2]);
  op.Unify(a->back(), b->end()[-2]);
  const Sizes left = Sub(*a, 0, std::ssize(*a) - 2);
  const Sizes right = Sub(*b, 0, std::ssize(*b) - 2);
  const Sizes batch = op.Is("BatchMatMul") ? op.Unify(left, right) : op.Broadcast(left, right);
  op.Output(0, Permute(Join(batch, {a->end()[-2], b->back()}), transposes.result));
}

void Attention(Inference& op) {
  const AttentionLayout& layout = *op.attr("layout").As<AttentionLayout>();
  std::vector<Sizes> inputs;
  Sizes batch;
  for (const AttentionLayout::View* view : {&layout.q, &layout.k, &layout.v}) {
    std::optional<Sizes> sizes = op.sizes(static_cast<int>(inputs.size()));
    if (!sizes || std::ssize(*sizes) <= std::max(view->axis, 1)) return;
    if (view->axis >= 0) (*sizes)[view->axis] = view->count;
    sizes = Permute(*sizes, view->permutation);
    if (!sizes) return;
    batch = op.Broadcast(batch, Sub(*sizes, 0, std::ssize(*sizes) - 2));
    inputs.push_back(*std::move(sizes));
  }
  op.Output(0, Permute(Join(batch, {inputs[0].end()[-2], inputs[2].back()}), layout.result));
}

void Einsum(Inference& op) {
  const std::string equation =
      absl::StrReplaceAll(op.attr("equation").AsString(), {{" ", ""}, {"...", "."}, {"->", ","}});
  const std::vector<std::string_view> subscripts = absl::StrSplit(equation, ',');
  if (std::ssize(subscripts) != op.input_count() + 1) return;
  std::map<char, Sizes> sizes;  // One for each label, and any number for the ellipsis.
  for (int i = 0; i < op.input_count(); ++i) {
    const int64_t ellipses = std::ranges::count(subscripts[i], '.');
    const int64_t labels = std::ssize(subscripts[i]) - ellipses;
    const std::optional<Sizes> input = ellipses > 0 ? op.sizes(i) : op.Ranked(i, labels);
    if (ellipses > 1 || !input || std::ssize(*input) < labels) return;
    int64_t axis = 0;
    for (const char label : subscripts[i]) {
      const int64_t first =
          std::exchange(axis, axis + (label == '.' ? std::ssize(*input) - labels : 1));
      const Sizes own = Sub(*input, first, axis);
      Sizes& common = sizes.try_emplace(label, own).first->second;
      common = label == '.' ? op.Broadcast(common, own) : op.Unify(common, own);
    }
  }
  Sizes result;
  for (const char label : subscripts.back()) {
    if (label != '.' && !sizes.contains(label)) return;
    result = Join(std::move(result), sizes[label]);
  }
  op.Output(0, std::move(result));
}

constexpr Rule kRules[] = {
    {"Acos Acosh Angle Asin Asinh Atan Atanh Bucketize Cast CheckNumerics ClipByValue ComplexAbs "
     "Conj Cosh Cumprod Cumsum Dequantize FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars "
     "FakeQuantWithMinMaxVarsPerChannel Imag Invert IsFinite IsInf IsNan LeakyRelu Lgamma "
     "LogicalNot LogSoftmax LRN MatrixBandPart OnesLike RandomShuffle Real ReverseSequence "
     "QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 "
     "QuantizeAndDequantizeV4 "
     "ReverseV2 Roll Sinh Softmax Tan TensorScatterAdd TensorScatterUpdate "
     "TensorStridedSliceUpdate XlaDynamicUpdateSlice ZerosLike _LayerNorm "
     "AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV "
     "AsString StaticRegexFullMatch StaticRegexReplace StringLength StringLower StringStrip "
     "StringToHashBucket StringToHashBucketFast StringToNumber StringUpper",
     LikeFirst},
    {"Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex FloorDiv FloorMod LeftShift LogicalAnd "
     "LogicalOr Mod RightShift SelectV2 TruncateDiv TruncateMod _Map",
     BroadcastRule},
    {"AddN", AllAlike<0>},
    {"Select", AllAlike<1>},
    {"All Any Max Mean Min Prod Sum _Reduce", Reduce},
    {"ArgMax ArgMin", ArgExtreme},
    {"TopK TopKV2", TopK},
    {"Range", Range},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", CrossEntropy},
    {"MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", MatMul},
    {"_Attention", Attention},
    {"Einsum", Einsum},
};

}  // namespace

void BroadcastRule(Inference& op) {
  if ((op.Is("Equal") || op.Is("NotEqual")) && !op.attr("incompatible_shape_error").AsBool()) {
    const auto scalar = [&](int i) { return op.sizes(i) == Sizes(); };
    if (!scalar(0) && !scalar(1)) return;
  }
  Sizes sizes;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!op.sizes(i)) return;
    sizes = op.Broadcast(sizes, *op.sizes(i));
  }
  op.Output(0, std::move(sizes));
}

std::span<const Rule> MathRules() { return kRules; }

}  // namespace runnel::internal

// A convolution or matrix product takes over the ops that follow it, even past reshapes. A scale
// goes into the packed weights, and the rest is applied while the sums are still in registers.
//
//   Relu(Add(FusedBatchNorm(BiasAdd(Conv2D(x, w), b)), shortcut))   =>   Conv2D(x, w, shortcut)

#include <algorithm>
#include <cmath>

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

using Columns = std::vector<float>;

// The output's shape if known, and otherwise what its constant weights tell: the number of
// channels, after as many ones as it is sure to have dimensions.
std::optional<Shape> ShapeForBroadcasting(const Node& node) {
  if (node.types[0].shape) return node.types[0].shape;
  const Value* weights = node.inputs[1].constant();
  if (weights == nullptr || weights->shape().rank() < 2) return std::nullopt;
  const Shape& sizes = weights->shape();
  Shape shape(Dims(sizes.rank() - 1, 1));
  if (node.Is("DepthwiseConv2dNative"))
    return shape + Shape{sizes.size(sizes.rank() - 2, sizes.rank())};
  const bool transposed =
      IsTunedMatMul(node) && node.attr(node.Is("MatMul") ? "transpose_b" : "adj_y").ints[0] != 0;
  return shape + Shape{sizes[sizes.rank() - (transposed ? 2 : 1)]};
}

class Chain {
 public:
  Chain(Graph& graph, Node& head, const Shape& shape)
      : graph_(graph),
        head_(head),
        last_(&head),
        shape_(shape),
        channels_(shape.back()),
        fusion_(Fusion::Of(head.attr("fusion"))) {}

  // Takes over as many readers as it can, and marks them `taken`. Returns the last, or the head.
  Node& Grow(std::vector<bool>& taken) {
    for (Node* tail = &head_; Node* reader = tail->only_reader(); tail = reader) {
      if (taken[reader->id] || reader->guard != head_.guard || !IsFloatOp(*reader)) break;
      if ((reader->flags & kReshapes) != 0) {
        shape_ = *reader->types[0].shape;
        continue;
      }
      if (!Absorb(*reader, tail->output())) break;
      taken[reader->id] = true;
      if (reader->name != last_->name) absl::StrAppend(&head_.label, "+", reader->label);
      last_ = reader;
    }
    if (last_ != &head_) head_.attrs.Set("fusion", Attr::Native(std::make_shared<Fusion>(fusion_)));
    return *last_;
  }

 private:
  bool Absorb(const Node& node, Port x) {
    if (node.Is("Relu")) return Clamp(0, INFINITY);
    if (node.Is("Relu6")) return Clamp(0, 6);
    if (IsAnyOf(node, {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}))
      return BatchNorm(node, x);
    if (node.inputs.size() != 2) return false;
    const bool first = node.inputs[0] == x;
    const Port other = node.inputs[first ? 1 : 0];
    if (IsAnyOf(node, {"Maximum", "Minimum"})) {
      const std::optional<float> bound = ConstantFloat(other);
      return bound && (node.Is("Maximum") ? Clamp(*bound, INFINITY) : Clamp(-INFINITY, *bound));
    }
    if (node.Is("BiasAdd")) {
      const std::optional<Columns> bias =
          first && IsChannelsLast(node) ? Vector(other) : std::nullopt;
      return bias && Shift(*bias, 1);
    }
    const bool adds = IsAnyOf(node, {"Add", "AddV2"});
    if (!adds && !node.Is("Mul") && !(first && IsAnyOf(node, {"Sub", "RealDiv"}))) return false;
    std::optional<Columns> columns = ConstantColumns(other, shape_, channels_);
    if (!columns) return adds && Addend(x, other);
    if (adds || node.Is("Sub")) return Shift(*columns, adds ? 1 : -1);
    if (node.Is("RealDiv")) {
      for (float& divisor : *columns) divisor = 1 / divisor;
    }
    return Scale(*columns);
  }

  // With known shapes a batch norm has become a Mul and an Add already.
  bool BatchNorm(const Node& node, Port x) {
    if (node.inputs[0] != x || node.attr("is_training").ints[0] != 0 || !IsChannelsLast(node) ||
        shape_.rank() != 4)
      return false;
    for (const Node* reader : node.readers) {
      const auto other_output = [&](Port port) { return port.node == &node && port.index > 0; };
      if (std::ranges::any_of(reader != nullptr ? reader->inputs : graph_.outputs, other_output))
        return false;
    }
    auto scale = Vector(node.inputs[1]);
    auto offset = Vector(node.inputs[2]);
    const auto mean = Vector(node.inputs[3]);
    const auto variance = Vector(node.inputs[4]);
    if (!scale || !offset || !mean || !variance) return false;
    for (int64_t c = 0; c < channels_; ++c) {
      (*scale)[c] /= std::sqrt((*variance)[c] + node.attr("epsilon").floats[0]);
      (*offset)[c] -= (*mean)[c] * (*scale)[c];
    }
    return Scale(*scale) && Shift(*offset, 1);
  }

  std::optional<Columns> Vector(Port port) const {
    if (port.dtype() != DType::kFloat32 || port.shape() != Shape{shape_.back()})
      return std::nullopt;
    return ConstantColumns(port, shape_, channels_);
  }

  bool clamped() const { return fusion_.low != -INFINITY || fusion_.high != INFINITY; }
  bool has_addend() const { return head_.inputs.size() > Fusion::kAddend; }

  // Replaces each channel's number in `target`, which is `initial` if there is none yet.
  template <class Function>
  void Update(Value& target, float initial, Function function) const {
    Columns result(channels_);
    for (int64_t c = 0; c < channels_; ++c)
      result[c] = function(target.has_value() ? target.data<float>()[c] : initial, c);
    target = Value::Of<float>({channels_}, result);
  }

  bool Scale(const Columns& factors) {
    if (clamped() || has_addend() ||
        !std::ranges::all_of(factors, [](float x) { return std::isfinite(x); }))
      return false;
    const auto times = [&](float value, int64_t c) { return value * factors[c]; };
    Update(fusion_.scale, 1, times);
    Update(fusion_.bias, 0, times);
    return true;
  }

  bool Shift(const Columns& terms, float sign) {
    if (clamped()) return false;
    Update(fusion_.bias, 0, [&](float value, int64_t c) { return value + sign * terms[c]; });
    return true;
  }

  bool Addend(Port x, Port other) {
    if (clamped() || has_addend() || !x.shape() || x.shape() != other.shape() ||
        head_.Is("DepthwiseConv2dNative"))
      return false;
    if (IsTunedMatMul(head_) && !Transposes::Of(head_.attr("transposes")).result.empty())
      return false;
    if (x.shape() != head_.types[0].shape) {
      const Shape& own = *head_.types[0].shape;
      Node* reshape = *graph_.Add(
          "Reshape", {other, graph_.AddConstant(Value::Of({own.rank()}, own.dims()))}, {}, head_);
      reshape->types = head_.types;
      reshape->flags |= kReshapes;
      other = reshape->output();
    }
    head_.inputs.push_back(other);
    return true;
  }

  bool Clamp(float low, float high) {
    if (!(low <= fusion_.high && high >= fusion_.low)) return false;
    fusion_.low = std::max(fusion_.low, low);
    fusion_.high = std::min(fusion_.high, high);
    return true;
  }

  Graph& graph_;
  Node& head_;
  Node* last_;
  Shape shape_;  // Of the tensor at the end of the chain.
  const int64_t channels_;
  Fusion fusion_;
};

}  // namespace

absl::Status FuseEpilogues(Graph& graph) {
  std::vector<bool> taken(graph.nodes().size());
  for (Node* head : graph.Snapshot()) {
    if (!IsTunedMatMul(*head) && !IsTunedConvolution(*head)) continue;
    const std::optional<Shape> shape = ShapeForBroadcasting(*head);
    if (!shape || shape->size() == 0) continue;
    Node& last = Chain(graph, *head, *shape).Grow(taken);
    if (&last == head) continue;
    if (!last.types[0].shape || last.types[0].shape == head->types[0].shape) {
      graph.Replace(last.output(), head->output());
      continue;
    }
    const Shape& reshaped = *last.types[0].shape;
    const Port sizes = graph.AddConstant(Value::Of({reshaped.rank()}, reshaped.dims()));
    ASSIGN_OR_RETURN(Node * reshape,
                     Substitute(graph, last, "Reshape", {head->output(), sizes}, {}));
    reshape->flags |= kReshapes;
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

// A convolution or matrix product takes over the ops that follow it, even past reshapes. A scale
// goes into the packed weights, and the rest is applied while the sums are still in registers.
//
//   Relu(Add(FusedBatchNorm(BiasAdd(Conv2D(x, w), b)), shortcut))   =>   Conv2D(x, w, shortcut)
//
// Under Precision::kExact it takes only an addend and a clamp, since the kernels start their sums
// from the bias. FuseActivations then takes the biases and scales, in their order.

#include <algorithm>
#include <cmath>

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

using Columns = std::vector<float>;

// The output's shape if known, and otherwise what its constant weights tell: the number of
// channels, after as many ones as it is sure to have dimensions.
std::optional<Shape> ShapeForBroadcasting(const Node& node) {
  if (node.types[0].sizes()) return node.types[0].sizes();
  const Port weights = node.inputs[1];
  if (weights.constant() == nullptr || weights.shape()->rank() < 2) return std::nullopt;
  const Shape& sizes = *weights.shape();
  Shape shape(Dims(sizes.rank() - 1, 1));
  if (node.Is("DepthwiseConv2dNative"))
    return shape + Shape{sizes.size(sizes.rank() - 2, sizes.rank())};
  const bool transposed = IsTunedMatMul(node) && TransposesB(node);
  return shape + Shape{sizes[sizes.rank() - (transposed ? 2 : 1)]};
}

// The ops after one product or convolution, the head, that it can take over.
class Chain {
 public:
  Chain(const Graph& graph, Node& head, const Shape& shape, bool may_reassociate)
      : graph_(graph),
        may_reassociate_(may_reassociate),
        head_(head),
        label_(head.label),
        last_(&head),
        shape_(shape),
        channels_(shape.back()),
        fusion_(Fusion::Of(head.attr("fusion"))) {}

  // Takes over as many readers as it can, and marks them `taken`. Returns the last, or the head.
  Node& Grow(std::vector<bool>& taken) {
    for (Node* tail = &head_; Node* reader = tail->only_reader(); tail = reader) {
      if (taken[reader->id] || reader->guard != head_.guard || !IsFloatOp(*reader)) break;
      if ((reader->flags & kReshapes) != 0) {
        shape_ = *reader->types[0].sizes();
        continue;
      }
      if (!Absorb(*reader, tail->output())) break;
      taken[reader->id] = true;
      if (reader->name != last_->name) absl::StrAppend(&label_, "+", reader->label);
      last_ = reader;
    }
    return *last_;
  }

  // What takes the place of the last.
  Port Build(Builder& builder) const {
    builder.NameAfter(head_);
    builder.Label(label_);
    std::vector<Port> inputs = head_.inputs;
    if (addend_) inputs.push_back(builder.Reshape(addend_, *head_.types[0].sizes()));
    const Port fused = builder.ShapedLike(
        builder.AddLike(head_, std::move(inputs),
                        {{"fusion", Attr::Native(std::make_shared<Fusion>(fusion_))}}),
        head_.output());
    return last_->types[0].sizes() ? builder.Reshape(fused, *last_->types[0].sizes()) : fused;
  }

 private:
  bool Absorb(const Node& node, Port x) {
    if (node.Is("Relu")) return Clamp(0, INFINITY);
    if (node.Is("Relu6")) return Clamp(0, 6);
    if (node.IsAnyOf({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}))
      return BatchNorm(node, x);
    if (node.inputs.size() != 2) return false;
    const bool first = node.inputs[0] == x;
    const Port other = node.inputs[first ? 1 : 0];
    if (node.IsAnyOf({"Maximum", "Minimum"})) {
      const std::optional<float> bound = ConstantFloat(other);
      return bound && (node.Is("Maximum") ? Clamp(*bound, INFINITY) : Clamp(-INFINITY, *bound));
    }
    if (node.Is("BiasAdd")) {
      const std::optional<Columns> bias =
          first && IsChannelsLast(node) ? Vector(other) : std::nullopt;
      return bias && Shift(*bias, 1);
    }
    const bool adds = node.Is("AddV2");
    if (!adds && !node.Is("Mul") && !(first && node.IsAnyOf({"Sub", "RealDiv"}))) return false;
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
    if (node.inputs[0] != x || node.attr("is_training").AsBool() || !IsChannelsLast(node) ||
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
      (*scale)[c] /= std::sqrt((*variance)[c] + node.attr("epsilon").AsFloat());
      (*offset)[c] -= (*mean)[c] * (*scale)[c];
    }
    return Scale(*scale) && Shift(*offset, 1);
  }

  std::optional<Columns> Vector(Port port) const {
    if (port.dtype() != DType::kFloat32 || port.shape() != Shape{shape_.back()})
      return std::nullopt;
    return ConstantColumns(port, shape_, channels_);
  }

  bool has_addend() const { return addend_ || head_.inputs.size() > Fusion::kAddend; }

  // Replaces each channel's number in `target`, which is `initial` if there is none yet.
  template <class Function>
  void Update(Value& target, float initial, Function function) const {
    Columns result(channels_);
    for (int64_t c = 0; c < channels_; ++c)
      result[c] = function(target.has_value() ? target.data<float>()[c] : initial, c);
    target = Value::Of<float>({channels_}, result);
  }

  bool Scale(const Columns& factors) {
    if (!may_reassociate_ || fusion_.closed() || has_addend() ||
        !std::ranges::all_of(factors, [](float x) { return std::isfinite(x); }))
      return false;
    const auto times = [&](float value, int64_t c) { return value * factors[c]; };
    Update(fusion_.scale, 1, times);
    Update(fusion_.bias, 0, times);
    return true;
  }

  bool Shift(const Columns& terms, float sign) {
    if (!may_reassociate_ || fusion_.closed()) return false;
    Update(fusion_.bias, 0, [&](float value, int64_t c) { return value + sign * terms[c]; });
    return true;
  }

  bool Addend(Port x, Port other) {
    if (fusion_.closed() || has_addend() || !x.sizes() || x.sizes() != other.sizes() ||
        head_.Is("DepthwiseConv2dNative"))
      return false;
    if (IsTunedMatMul(head_) && !Transposes::Of(head_.attr("transposes")).result.empty())
      return false;
    addend_ = other;
    return true;
  }

  bool Clamp(float low, float high) {
    if (fusion_.activation != nullptr || !(low <= fusion_.high && high >= fusion_.low))
      return false;
    fusion_.low = std::max(fusion_.low, low);
    fusion_.high = std::min(fusion_.high, high);
    return true;
  }

  const Graph& graph_;
  const bool may_reassociate_;
  Node& head_;
  std::string label_;
  Node* last_;
  Shape shape_;  // Of the tensor at the end of the chain.
  const int64_t channels_;
  Fusion fusion_;
  Port addend_;  // If the head has none yet.
};

}  // namespace

absl::Status FuseEpilogues(Graph& graph, Environment& environment) {
  std::vector<bool> taken(graph.nodes().size());
  for (Node* head : graph.Snapshot()) {
    if (!IsTunedMatMul(*head) && !IsTunedConvolution(*head)) continue;
    const std::optional<Shape> shape = ShapeForBroadcasting(*head);
    if (!shape || IsEmpty(*shape) || shape->back() < 0) continue;
    Chain chain(graph, *head, *shape, MayReassociate(environment));
    Node& last = chain.Grow(taken);
    if (&last == head) continue;
    Builder builder(graph, environment, last);
    RETURN_IF_ERROR(builder.Replace(chain.Build(builder)));
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

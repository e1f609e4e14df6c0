// Under a narrow precision, the constant weights of products and convolutions become narrow panels,
// which is what tells their kernels to multiply in that type.
//
//   MatMul(x, w)   =>   MatMul(x, <w as int8 in panels>)
//
// The choice rests on the weights and the processor, and never on how many rows there are. So a
// row gets the same result in any batch, before its shape is tuned and after.

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/dense/matmul.h"
#include "kernels/dense/narrow.h"
#include "kernels/held_weights.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// The weights of a product or a convolution, as the matrix that it multiplies by.
struct Weights {
  static std::optional<Weights> Of(const Node& node) {
    const bool product = IsTunedMatMul(node);
    if (!product && (!IsTunedConvolution(node) || node.Is("DepthwiseConv2dNative"))) return {};
    const Port port = node.inputs[1];
    if (port.constant() == nullptr || port.type().storage.panel_width > 0) return {};
    const Shape& shape = *port.shape();
    if (product) {
      const int rank = shape.rank();
      if (rank < 2 || shape.size(0, rank - 2) != 1 ||
          !Transposes::Of(node.attr("transposes")).b.empty())
        return {};
      Weights weights{port, shape, TransposesB(node)};
      if (weights.transposed) std::swap(weights.shape[rank - 2], weights.shape[rank - 1]);
      return weights;
    }
    if (shape.rank() < 4) return {};
    const PartialShape& image = node.inputs[0].sizes();
    const bool grouped = image && image->rank() > 0 && image->back() > shape[shape.rank() - 2];
    return grouped ? std::nullopt : std::optional(Weights{port, shape, false});
  }

  int64_t depth() const { return shape.outer(); }
  int64_t columns() const { return shape.back(); }
  PackSource Source(const Value& plain) const {
    return {plain.data<float>(), transposed ? 1 : columns(), transposed ? depth() : 1};
  }

  Port port;
  Shape shape;  // With the columns last.
  bool transposed;
};

bool Pays(const Node& node, const Weights& weights, DType element) {
  // Below this, a single row takes longer to convert than it saves.
  constexpr int64_t kMinElements = 4 << 10;
  constexpr double kMinGain = 1.25;
  if (weights.shape.size() < kMinElements) return false;
  // A large product may have few rows, and then it waits for its weights to arrive.
  if (IsTunedMatMul(node) && HeldWeights::IsLarge(weights.port.type())) return true;
  return kMinGain * RowNanoseconds(element, weights.depth(), weights.columns()) <
         RowNanoseconds(DType::kFloat32, weights.depth(), weights.columns());
}

// The largest magnitude among the weights of each input, which is not finite unless they all are.
std::vector<float> Magnitudes(const Weights& weights, const Value& plain) {
  std::vector<float> highs(weights.depth());
  std::vector<float> lows(weights.depth());
  for (const auto& [op, out] : {std::pair(ReduceOp::kMax, &highs), {ReduceOp::kMin, &lows}}) {
    if (weights.transposed) {
      Simd().reduce_columns(op, plain.data<float>(), out->data(), weights.columns(),
                            weights.depth(), weights.depth(), 1);
    } else {
      Simd().reduce_rows(op, plain.data<float>(), out->data(), weights.depth(), weights.columns(),
                         1);
    }
  }
  for (size_t i = 0; i < highs.size(); ++i) highs[i] = std::max(highs[i], -lows[i]);
  return highs;
}

// Raw features come in any units, such as an income beside a flag, and their weights make up for
// that. One step for a whole row or column would then round the smaller of each to nothing.
bool SurvivesInt8(const Weights& weights, const Value& plain, bool raw_input) {
  constexpr float kMaxSpread = 30;
  if (weights.depth() > kMaxInt8Depth) return false;
  std::vector<float> magnitudes = Magnitudes(weights, plain);
  if (!std::ranges::all_of(magnitudes, [](float x) { return std::isfinite(x); })) return false;
  std::erase(magnitudes, 0.0F);
  if (!raw_input || magnitudes.empty()) return true;
  const auto [least, most] = std::ranges::minmax(magnitudes);
  return most <= kMaxSpread * least;
}

// What a node's floats are measured in. Two that meet in arithmetic are in the later of these.
enum class Units { kNone, kRaw, kLearned };

std::vector<Units> FindUnits(const Graph& graph) {
  std::vector<Units> units(graph.nodes().size());
  for (const auto& node : graph.nodes()) {
    Units& own = units[node->id];
    if (node->op == nullptr) {
      own = node->value.has_value() ? Units::kNone : Units::kRaw;
    } else if (IsTunedMatMul(*node) || IsTunedConvolution(*node) ||
               (node->IsAnyOf({"Gather", "GatherV2", "ResourceGather"}) &&
                units[node->inputs[0].node->id] == Units::kNone)) {
      own = Units::kLearned;
    } else {
      const bool side_by_side = node->IsAnyOf({"ConcatV2", "Pack"});
      for (const Port& input : node->inputs) {
        const Units theirs = units[input.node->id];
        if (side_by_side && (own == Units::kRaw || theirs == Units::kRaw)) {
          own = Units::kRaw;
        } else {
          own = std::max(own, theirs);
        }
      }
    }
  }
  return units;
}

class Chooser {
 public:
  Chooser(Graph& graph, Environment& environment)
      : graph_(graph), environment_(environment), units_(FindUnits(graph)) {}

  absl::Status Run() {
    for (Node* node : graph_.Snapshot()) {
      if (const std::optional<Weights> weights = Weights::Of(*node))
        RETURN_IF_ERROR(Choose(*node, *weights));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Choose(Node& node, const Weights& weights) {
    const bool int8 =
        environment_.precision == Precision::kInt8 && Pays(node, weights, DType::kInt8);
    const bool bfloat16 = Pays(node, weights, DType::kBFloat16);
    if (!int8 && !bfloat16) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Value plain,
                     Unpack(weights.port.type(), *weights.port.constant(), environment_.allocator));
    if (int8 && SurvivesInt8(weights, plain, units_[node.inputs[0].node->id] != Units::kLearned))
      return Narrow(node, weights, plain, DType::kInt8);
    return bfloat16 ? Narrow(node, weights, plain, DType::kBFloat16) : absl::OkStatus();
  }

  absl::Status Narrow(Node& node, const Weights& weights, const Value& plain, DType element) {
    const Storage storage{.panel_width = Simd().panel_width, .element = element};
    const auto pack = [&] {
      return PackNarrow(weights.Source(plain),
                        {element, weights.depth(), weights.columns(), storage.panel_width},
                        environment_.allocator, Threads(environment_.pool));
    };
    const Node& constant = *weights.port.node;
    const Attr* const held = constant.attrs.Find("value");
    const bool for_good =
        held != nullptr && held->Holds<HeldWeights>() && !weights.transposed &&
        std::ranges::all_of(constant.readers, [&](const Node* reader) {
          return reader != nullptr && Weights::Of(*reader) && reader->inputs[0] != weights.port;
        });
    ASSIGN_OR_RETURN(
        Value packed,
        for_good ? held->As<HeldWeights>()->In(storage, [&](const Value&) { return pack(); })
                 : environment_.weights.FindOrPack(
                       {weights.port.constant()},
                       absl::StrCat(element, weights.shape, weights.transposed), pack));
    const TensorType type{.dtype = DType::kFloat32, .shape = weights.shape, .storage = storage};
    std::vector<Port> inputs = node.inputs;
    inputs[1] = graph_.Add({.types = {type}, .value = std::move(packed)})->output();
    Builder builder(graph_, environment_, node);
    const Port narrow =
        weights.transposed
            ? builder.AddLike(node, inputs, {{node.Is("MatMul") ? "transpose_b" : "adj_y", false}})
            : builder.AddLike(node, inputs);
    return builder.Replace(builder.ShapedLike(narrow, node.output()));
  }

  Graph& graph_;
  Environment& environment_;
  const std::vector<Units> units_;
};

}  // namespace

absl::Status ChoosePrecision(Graph& graph, Environment& environment) {
  if (environment.precision < Precision::kBFloat16) return absl::OkStatus();
  return Chooser(graph, environment).Run();
}

}  // namespace runnel::internal

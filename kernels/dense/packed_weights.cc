#include <cmath>

#include "kernels/dense/tuned.h"
#include "kernels/environment.h"

namespace runnel::internal {

absl::StatusOr<PackedWeights> PackedWeights::Make(OpBuilder& op, std::string layout, int64_t floats,
                                                  Packer packer, bool reads_panels) {
  const Fusion fusion = Fusion::Of(op.attr("fusion"));
  PackedWeights weights;
  const Value* source = op.constant(1);
  if (source == nullptr) {
    weights.scale_ = fusion.scale;
    weights.packer_ = std::move(packer);
    weights.scratch_floats_ = RoundUp(floats, kFloatsPerLine);
    return weights;
  }
  const Environment& environment = op.environment();
  const auto pack = [&]() -> absl::StatusOr<Value> {
    ASSIGN_OR_RETURN(const Value plain,
                     reads_panels ? *source : Unpack(op.type(1), *source, environment.allocator));
    ASSIGN_OR_RETURN(Value packed,
                     Value::Allocate(DType::kFloat32, {floats}, environment.allocator));
    packer(plain.data<float>(), fusion.scale.data<float>(), packed.data<float>(),
           Threads(environment.pool));
    return packed;
  };
  // Each Plan may have worked the scale out anew, so it counts by its content.
  absl::StrAppend(&layout, op.shape(1),
                  std::string_view(fusion.scale.data<char>(), fusion.scale.bytes()));
  ASSIGN_OR_RETURN(weights.packed_, op.Pack({source}, std::move(layout), pack));
  return weights;
}

bool PackedWeights::InPanels(const OpBuilder& op) {
  return op.type(1).storage.panel_width == Simd().panel_width;
}

absl::StatusOr<PackedWeights> PackedWeights::Plain(OpBuilder& op) {
  PackedWeights weights;
  if (op.type(1).storage.plain()) return weights;
  const auto unpack = [&] {
    return Unpack(op.type(1), *op.constant(1), op.environment().allocator);
  };
  ASSIGN_OR_RETURN(weights.packed_,
                   op.Pack({op.constant(1)}, absl::StrCat("plain", op.shape(1)), unpack));
  return weights;
}

absl::StatusOr<bool> PackedWeights::AreFinite(OpBuilder& op) const {
  const Value* const weights = packed_.has_value() ? &packed_ : op.constant(1);
  if (weights == nullptr || weights->size() == 0) return false;
  const auto add_up = [&]() -> absl::StatusOr<Value> {
    float sum = 0;
    Simd().reduce_rows(ReduceOp::kSum, weights->data<float>(), &sum, 1, weights->size(), 1);
    return Value::Scalar(sum);
  };
  ASSIGN_OR_RETURN(const Value sum,
                   op.Pack({weights}, absl::StrCat("sum", weights->size()), add_up));
  return std::isfinite(*sum.data<float>());
}

const float* PackedWeights::For(const Call& call) const {
  if (packed_.has_value()) return packed_.data<float>();
  if (!packer_) return call.in<float>(1);
  packer_(call.in<float>(1), scale_.data<float>(), call.scratch<float>(), call);
  return call.scratch<float>();
}

}  // namespace runnel::internal

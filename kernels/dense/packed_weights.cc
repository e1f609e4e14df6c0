#include "kernels/dense/tuned.h"
#include "kernels/environment.h"

namespace runnel::internal {

absl::StatusOr<PackedWeights> PackedWeights::Make(OpBuilder& op, const Fusion& fusion,
                                                  std::string layout, int64_t floats,
                                                  Packer packer) {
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
    ASSIGN_OR_RETURN(const Value plain, fusion.in_panels ? FromPanels(*source) : *source);
    ASSIGN_OR_RETURN(Value packed,
                     Value::Allocate(DType::kFloat32, {floats}, environment.allocator));
    packer(plain.data<float>(), fusion.scale.data<float>(), packed.data<float>(),
           Threads(environment.pool));
    return packed;
  };
  // Each Plan may have worked the scale out anew, so it counts by its content.
  absl::StrAppend(&layout, source->shape(),
                  std::string_view(fusion.scale.data<char>(), fusion.scale.bytes()));
  ASSIGN_OR_RETURN(weights.packed_, op.Pack({source}, std::move(layout), pack));
  return weights;
}

PackedWeights PackedWeights::InPanels(const OpBuilder& op) {
  PackedWeights weights;
  weights.packed_ = *op.constant(1);
  return weights;
}

const float* PackedWeights::For(const Call& call) const {
  if (!packer_) return packed_.data<float>();
  packer_(call.in<float>(1), scale_.data<float>(), call.scratch<float>(), call);
  return call.scratch<float>();
}

}  // namespace runnel::internal

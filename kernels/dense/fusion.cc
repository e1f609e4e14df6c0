#include "kernels/dense/fusion.h"

namespace runnel::internal {

std::string Fusion::ToString() const {
  return absl::StrCat("x", scale.has_value() ? "*scale" : "", bias.has_value() ? "+bias" : "",
                      clamps() ? absl::StrCat(" in [", low, ",", high, "]") : "");
}

absl::Status CheckFusion(const OpBuilder& op, const Shape& shape) {
  const auto fusion = op.attr("fusion").As<Fusion>();
  if (fusion == nullptr) return absl::OkStatus();
  if (op.dtype(0) != DType::kFloat32) return Invalid("only float32 takes a fusion");
  for (const Value* columns : {&fusion->scale, &fusion->bias}) {
    if (columns->has_value() && columns->size() != shape.back())
      return Invalid("a fused scale or bias is ", columns->shape(), " but the result is ", shape);
  }
  if (op.input_count() > Fusion::kAddend && op.shape(Fusion::kAddend) != shape)
    return Invalid("the addend is ", op.shape(Fusion::kAddend), " but the result is ", shape);
  return absl::OkStatus();
}

}  // namespace runnel::internal

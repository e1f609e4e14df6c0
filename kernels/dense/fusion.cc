#include "kernels/dense/fusion.h"

namespace runnel::internal {

std::string Fusion::ToString() const {
  return absl::StrCat("x", scale.has_value() ? "*scale" : "", bias.has_value() ? "+bias" : "",
                      clamps() ? absl::StrCat(" in [", low, ",", high, "]") : "",
                      activation != nullptr ? absl::StrCat(" then ", activation->ToString()) : "",
                      input_step != 0 ? absl::StrCat(" from steps of ", input_step) : "");
}

absl::Status CheckFusion(const OpBuilder& op, const Shape& shape) {
  const auto fusion = op.attr("fusion").As<Fusion>();
  if (fusion == nullptr) return absl::OkStatus();
  if (op.dtype(0) != DType::kFloat32) return Invalid("only float32 takes a fusion");
  for (const Value* columns : {&fusion->scale, &fusion->bias}) {
    if (columns->has_value() && columns->size() != shape.back())
      return Invalid("a fused scale or bias is ", columns->shape(), " but the result is ", shape);
  }
  if (fusion->activation != nullptr && fusion->activation->channels() != shape.back())
    return Invalid("a fused activation has ", fusion->activation->channels(),
                   " channels but the result is ", shape);
  if (op.input_count() > Fusion::kAddend && op.shape(Fusion::kAddend) != shape)
    return Invalid("the addend is ", op.shape(Fusion::kAddend), " but the result is ", shape);
  return absl::OkStatus();
}

Kernel ThenActivate(const OpBuilder& op, const Shape& shape, Kernel kernel) {
  const std::shared_ptr<const Activation> activation = Fusion::Of(op.attr("fusion")).activation;
  if (activation == nullptr) return kernel;
  return [=, rows = shape.outer(), channels = shape.back()](const Call& call) {
    RETURN_IF_ERROR(kernel(call));
    call.ParallelFor(rows, activation->nanoseconds(channels), [&](int64_t begin, int64_t end) {
      activation->Apply(call.out<float>(0) + begin * channels, end - begin);
    });
    return absl::OkStatus();
  };
}

}  // namespace runnel::internal

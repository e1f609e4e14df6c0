#include "runtime/import/constant.h"

#include "kernels/held_weights.h"

namespace runnel::internal {
namespace {

const Value* TensorIn(const Attr* value) {
  return value != nullptr && value->kind == Attr::Kind::kTensor && !value->is_list
             ? value->tensors.data()
             : nullptr;
}

const HeldWeights* HeldIn(const Attr* value) {
  return value != nullptr && value->Holds<HeldWeights>() ? value->As<HeldWeights>().get() : nullptr;
}

}  // namespace

void HoldIfLarge(Attrs& attrs) {
  const Value* tensor = TensorIn(attrs.Find("value"));
  if (tensor != nullptr && HeldWeights::IsLarge(TypeOf(*tensor)))
    attrs.Set("value", Attr::Native(std::make_shared<HeldWeights>(*tensor)));
}

absl::StatusOr<Value> ConstantValue(const Attrs& attrs) {
  const Attr* value = attrs.Find("value");
  if (const Value* tensor = TensorIn(value)) return *tensor;
  if (const HeldWeights* held = HeldIn(value)) return held->Plain();
  const bool broken = value != nullptr && value->kind == Attr::Kind::kBroken;
  return Invalid(broken ? value->strings[0] : "attribute \"value\" must be a tensor");
}

TensorType ConstantType(const Attrs& attrs) {
  const Attr* value = attrs.Find("value");
  if (const Value* tensor = TensorIn(value)) return TypeOf(*tensor);
  const HeldWeights* held = HeldIn(value);
  return held != nullptr ? TensorType{DType::kFloat32, held->shape()} : TensorType();
}

}  // namespace runnel::internal

#include "kernels/expansion.h"

namespace runnel::internal {

using Ref = Expansion::Ref;

Ref Expansion::Op(std::string_view op, std::vector<Ref> inputs, Attrs attrs) {
  nodes_.push_back({op, std::move(inputs), std::move(attrs)});
  return {static_cast<int>(nodes_.size()) - 1, 0};
}

Ref Expansion::Const(Value value) {
  const DType dtype = value.dtype();
  return Op("Const", {}, {{"dtype", dtype}, {"value", std::move(value)}});
}

Ref Expansion::Int(int64_t value) { return Const(Value::Scalar(value)); }

Ref Expansion::Ints(std::span<const int64_t> values) {
  return Const(Value::Of({std::ssize(values)}, values));
}

Ref Expansion::Number(DType dtype, double value) {
  return Cast(Const(Value::Scalar(value)), dtype);
}

Ref Expansion::Cast(Ref x, DType dtype) { return Op("Cast", {x}, {{"DstT", dtype}}); }

Ref Expansion::Reshape(Ref x, const Shape& shape) { return Op("Reshape", {x, Ints(shape.dims())}); }

Ref Expansion::Transpose(Ref x, std::span<const int64_t> permutation) {
  return Op("Transpose", {x, Ints(permutation)});
}

}  // namespace runnel::internal

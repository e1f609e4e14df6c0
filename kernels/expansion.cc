#include "kernels/expansion.h"

#include <algorithm>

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

Ref Expansion::Counts(std::vector<Shape> shapes) {
  Dims counts;
  for (const Shape& shape : shapes) {
    if (!IsFullyKnown(shape)) {
      Attr factors;
      factors.kind = Attr::Kind::kShape;
      factors.is_list = true;
      factors.shapes.assign(shapes.begin(), shapes.end());
      return Op("_Counts", {}, {{"shapes", std::move(factors)}});
    }
    counts.push_back(shape.size());
  }
  return Ints(counts);
}

Ref Expansion::Reshape(Ref x, const Shape& shape) {
  if (std::ranges::none_of(shape, [](int64_t size) { return size < -1; }))
    return Op("Reshape", {x, Ints(shape.dims())});
  std::vector<Shape> sizes;
  for (const int64_t size : shape) sizes.push_back({size});
  return Op("Reshape", {x, Counts(std::move(sizes))});
}

Ref Expansion::Transpose(Ref x, std::span<const int64_t> permutation) {
  return Op("Transpose", {x, Ints(permutation)});
}

}  // namespace runnel::internal

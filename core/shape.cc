#include "core/shape.h"

#include <algorithm>

#include "core/limits.h"

namespace runnel::internal {

Shape::Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
Shape::Shape(std::span<const int64_t> dims) : dims_(dims.begin(), dims.end()) {}
Shape::Shape(const Shape& other) = default;
Shape& Shape::operator=(const Shape& other) = default;
Shape::Shape(Shape&& other) noexcept = default;
Shape& Shape::operator=(Shape&& other) noexcept = default;

int64_t Shape::size(int from, int to) const {
  uint64_t product = 1;  // Unsigned, so that an unchecked shape wraps instead of being undefined.
  for (int axis = from; axis < to; ++axis) product *= static_cast<uint64_t>(dims_[axis]);
  return static_cast<int64_t>(product);
}

Dims Shape::Strides() const {
  Dims strides(rank());
  for (int axis = 0; axis < rank(); ++axis) strides[axis] = size(axis + 1, rank());
  return strides;
}

void Shape::Append(int64_t size) { dims_.push_back(size); }
void Shape::Insert(int axis, int64_t size) { dims_.insert(dims_.begin() + axis, size); }
void Shape::Erase(int axis) { dims_.erase(dims_.begin() + axis); }

std::string Shape::ToString() const {
  std::string text = "[";
  for (const int64_t size : dims_) {
    absl::StrAppend(&text, text.size() > 1 ? "," : "", size == -1 ? "?" : absl::StrCat(size));
  }
  return text + "]";
}

Shape operator+(const Shape& outer, const Shape& inner) {
  Shape joined = outer;
  for (const int64_t size : inner) joined.Append(size);
  return joined;
}

bool operator==(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

std::optional<std::vector<int64_t>> PublicSizes(const PartialShape& shape) {
  if (!shape) return std::nullopt;
  return std::vector<int64_t>(shape->begin(), shape->end());
}

PartialShape FromPublicSizes(const std::optional<std::vector<int64_t>>& sizes) {
  return sizes ? PartialShape(Shape(*sizes)) : std::nullopt;
}

bool IsFullyKnown(const PartialShape& shape) {
  return shape && std::ranges::all_of(*shape, [](int64_t size) { return size >= 0; });
}

bool Matches(const PartialShape& declared, const Shape& actual) {
  return !declared ||
         std::ranges::equal(declared->dims(), actual.dims(), [](int64_t wanted, int64_t size) {
           return wanted < 0 || wanted == size;
         });
}

absl::Status CheckShape(DType dtype, const Shape& shape) {
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  if (bytes == 0) return Unsupported("type number ", static_cast<int>(dtype), " is not supported");
  if (shape.rank() > kMaxRank) {
    return PastLimit("rank ", shape.rank(), " is above the limit of ", kMaxRank);
  }
  bool empty = false;
  bool overflow = false;
  for (const int64_t size : shape) {
    if (size < 0) return Invalid("shape ", shape, " has a negative size");
    empty |= size == 0;
    overflow |= __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes);
  }
  if (overflow || (!empty && bytes > kMaxTensorBytes)) {
    return PastLimit("a ", dtype, " tensor of shape ", shape, " is above the limit of ",
                     kMaxTensorBytes >> 30, " GiB");
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> Broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[result.rank() - shorter.rank() + axis];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      return Invalid("shapes ", a, " and ", b, " do not broadcast");
    }
  }
  return result;
}

absl::StatusOr<int> CanonicalAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace runnel::internal

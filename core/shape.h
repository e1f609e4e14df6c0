#ifndef RUNNEL_CORE_SHAPE_H_
#define RUNNEL_CORE_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/dtype.h"
#include "core/status.h"

namespace runnel::internal {

// One integer per dimension: sizes, strides or a permutation.
using Dims = absl::InlinedVector<int64_t, 5>;

// The sizes of a tensor's dimensions, outermost first.
class Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> dims);
  explicit Shape(std::span<const int64_t> dims);

  // Out of line, since op code copies shapes everywhere and the inlined form is large.
  Shape(const Shape& other);
  Shape& operator=(const Shape& other);
  Shape(Shape&& other) noexcept;
  Shape& operator=(Shape&& other) noexcept;
  ~Shape() = default;

  int rank() const { return static_cast<int>(dims_.size()); }
  std::span<const int64_t> dims() const { return {dims_.data(), dims_.size()}; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  int64_t back() const { return dims_.back(); }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + dims_.size(); }

  // The number of elements: in all, in dimensions [from, to), and in all but the last dimension.
  // Meaningful once CheckShape() has passed.
  int64_t size() const { return size(0, rank()); }
  int64_t size(int from, int to) const;
  int64_t outer() const { return size(0, rank() - 1); }

  // Dimensions [from, to), and [from, rank).
  Shape Sub(int from, int to) const { return Shape(dims().subspan(from, to - from)); }
  Shape Sub(int from) const { return Sub(from, rank()); }

  // The distance in elements between neighbours along each dimension.
  Dims Strides() const;

  void Append(int64_t size);
  void Insert(int axis, int64_t size);
  void Erase(int axis);

  std::string ToString() const;  // "[2,3]", with "?" for -1.

  friend Shape operator+(const Shape& outer, const Shape& inner);
  friend bool operator==(const Shape& a, const Shape& b);

  template <class Sink>
  friend void AbslStringify(Sink& sink, const Shape& shape) {
    sink.Append(shape.ToString());
  }

 private:
  Dims dims_;
};

// A shape as a file declares it: -1 for an unknown size, and none for an unknown rank.
using PartialShape = std::optional<Shape>;

// To and from the form that the public API has.
std::optional<std::vector<int64_t>> PublicSizes(const PartialShape& shape);
PartialShape FromPublicSizes(const std::optional<std::vector<int64_t>>& sizes);

bool IsFullyKnown(const PartialShape& shape);
bool Matches(const PartialShape& declared, const Shape& actual);

// Whether a tensor of this type and shape may exist: a known type, no negative size, and rank and
// bytes within the limits. If so, no product of its sizes overflows.
absl::Status CheckShape(DType dtype, const Shape& shape);

// The shape that NumPy's broadcasting gives.
absl::StatusOr<Shape> Broadcast(const Shape& a, const Shape& b);

// `axis` in [0, rank), where a negative one counts from the end.
absl::StatusOr<int> CanonicalAxis(int64_t axis, int rank);

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

}  // namespace runnel::internal

// The algorithms would take size() for the number of dimensions.
template <>
inline constexpr bool std::ranges::disable_sized_range<runnel::internal::Shape> = true;

#endif  // RUNNEL_CORE_SHAPE_H_

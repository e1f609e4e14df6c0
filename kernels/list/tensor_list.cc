#include "kernels/list/tensor_list.h"

#include <algorithm>
#include <typeinfo>

#include "core/limits.h"

namespace runnel::internal {

absl::StatusOr<PartialShape> Merge(const PartialShape& a, const PartialShape& b) {
  if (!a || !b) return a ? a : b;
  Shape merged = *a;
  bool agree = a->rank() == b->rank();
  for (int axis = 0; agree && axis < merged.rank(); ++axis) {
    if (merged[axis] < 0) merged[axis] = (*b)[axis];
    agree = (*b)[axis] < 0 || (*b)[axis] == merged[axis];
  }
  if (!agree) return Invalid("element shapes ", *a, " and ", *b, " are incompatible");
  return merged;
}

absl::StatusOr<TensorList*> TensorList::Of(const Handle& handle, DType dtype) {
  Object* object = handle.get();
  if (object == nullptr || typeid(*object) != typeid(TensorList)) {
    return Invalid("the input is not a tensor list");
  }
  auto* list = static_cast<TensorList*>(object);
  if (dtype != DType::kInvalid && dtype != list->options_.dtype) {
    return Invalid("the list holds ", list->options_.dtype, ", not ", dtype);
  }
  return list;
}

ListType TensorList::type() const {
  ListType type{.blank = !row_shape_};
  if (!options_.grows) type.length = length_;
  if (others_.empty()) type.element = row_shape_;
  if (IsFullyKnown(options_.element_shape)) type.element = options_.element_shape;
  return type;
}

absl::Status TensorList::CheckIndex(int64_t index) const {
  if (index >= 0 && index < length_) return absl::OkStatus();
  return Invalid("index ", index, " is out of range for a list of ", length_, " elements");
}

absl::Status TensorList::CheckElement(const Shape& shape) const {
  if (options_.dtype == DType::kResource) return Unsupported("a list cannot hold resources");
  if (Matches(options_.element_shape, shape)) return absl::OkStatus();
  return Invalid("an element of shape ", shape, " does not fit a list of ",
                 *options_.element_shape);
}

absl::StatusOr<TensorList::Item> TensorList::Get(int64_t index) const {
  RETURN_IF_ERROR(CheckIndex(index));
  if (index < std::ssize(in_rows_) && in_rows_[index]) return Item{&*row_shape_, Row(index)};
  const auto other = others_.find(index);
  return other == others_.end() ? Item() : Item{&other->second.shape(), other->second.data()};
}

absl::StatusOr<Shape> TensorList::BlankShape(const PartialShape& hint) const {
  ASSIGN_OR_RETURN(PartialShape shape, Merge(options_.element_shape, hint));
  if (!IsFullyKnown(shape) && others_.empty()) {
    ASSIGN_OR_RETURN(shape, Merge(shape, row_shape_));
  }
  if (IsFullyKnown(shape)) return *std::move(shape);
  return Invalid("no element has been written here, and the shape of elements is not fully known");
}

absl::Status TensorList::Resize(int64_t length) {
  if (length < 0) return Invalid("a list cannot have ", length, " elements");
  if (length > options_.max_length) {
    return PastLimit("a list of ", length, " elements is above the limit of ", options_.max_length);
  }
  if (length < std::ssize(in_rows_)) in_rows_.resize(length);
  for (int64_t i = length; i < length_ && !others_.empty(); ++i) others_.erase(i);
  length_ = length;
  return absl::OkStatus();
}

absl::Status TensorList::NoteNesting(const void* data, int64_t count) {
  if (options_.dtype != DType::kVariant) return absl::OkStatus();
  for (const Handle& handle : std::span(static_cast<const Handle*>(data), count)) {
    if (const auto inner = Of(handle); inner.ok()) depth_ = std::max(depth_, (*inner)->depth_ + 1);
  }
  if (depth_ <= kMaxNesting) return absl::OkStatus();
  return PastLimit("lists are nested deeper than the limit of ", kMaxNesting);
}

void TensorList::SetRowShape(Shape shape) {
  row_size_ = shape.size();
  row_bytes_ = row_size_ * static_cast<int64_t>(SizeOf(options_.dtype));
  row_shape_ = std::move(shape);
}

absl::Status TensorList::MakeRowWritable(int64_t index, Allocator* allocator) {
  const int64_t capacity = rows_.has_value() ? rows_.shape()[0] : 0;
  if (index >= capacity || !rows_.exclusive()) {
    const int64_t wanted = std::max(length_, index >= capacity ? 2 * capacity : 0);
    ASSIGN_OR_RETURN(Value rows, Value::Allocate(options_.dtype, {wanted, row_size_}, allocator));
    CopyElements(options_.dtype, rows_.data(), rows.data(), std::ssize(in_rows_) * row_size_);
    rows_ = std::move(rows);
    in_rows_.reserve(wanted);
  }
  if (index >= std::ssize(in_rows_)) in_rows_.resize(index + 1);
  return absl::OkStatus();
}

absl::Status TensorList::Set(int64_t index, const Shape& shape, const void* data,
                             Allocator* allocator) {
  if (options_.grows && index >= length_) RETURN_IF_ERROR(Resize(index + 1));
  RETURN_IF_ERROR(CheckIndex(index));
  RETURN_IF_ERROR(NoteNesting(data, shape.size()));
  if (shape != row_shape_) {
    RETURN_IF_ERROR(CheckElement(shape));
    if (row_shape_) {
      ASSIGN_OR_RETURN(Value copy, Value::Borrow(options_.dtype, shape, data).Copy(allocator));
      others_[index] = std::move(copy);
      if (index < std::ssize(in_rows_)) in_rows_[index] = false;
      return absl::OkStatus();
    }
    SetRowShape(shape);
  }
  RETURN_IF_ERROR(MakeRowWritable(index, allocator));
  CopyElements(options_.dtype, data, Row(index), row_size_);
  in_rows_[index] = true;
  if (!others_.empty()) others_.erase(index);
  return absl::OkStatus();
}

absl::Status TensorList::ShareRows(Value rows) {
  RETURN_IF_ERROR(CheckElement(rows.shape().Sub(1)));
  RETURN_IF_ERROR(Resize(rows.shape()[0]));
  RETURN_IF_ERROR(NoteNesting(rows.data(), rows.size()));
  SetRowShape(rows.shape().Sub(1));
  rows_ = std::move(rows);
  in_rows_.assign(length_, true);
  return absl::OkStatus();
}

}  // namespace runnel::internal

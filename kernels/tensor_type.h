// What is known of a tensor before it is computed.

#ifndef RUNNEL_KERNELS_TENSOR_TYPE_H_
#define RUNNEL_KERNELS_TENSOR_TYPE_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "core/value.h"

namespace runnel::internal {

// What is known of a tensor list. It keeps shapes static through a loop that fills or reads one.
struct ListType {
  std::optional<int64_t> length;
  std::optional<Shape> element;  // The shape of every element that has been written.
  bool blank = false;            // No element has been written.

  friend bool operator==(const ListType&, const ListType&) = default;
};

// An Object that is a tensor list.
class ListObject : public Object {
 public:
  virtual ListType type() const = 0;
};

struct TensorType {
  DType dtype = DType::kInvalid;
  std::optional<Shape> shape = std::nullopt;       // All of it, or none.
  std::shared_ptr<const ListType> list = nullptr;  // For a variant, if anything is known.

  friend bool operator==(const TensorType& a, const TensorType& b);
};

TensorType TypeOf(const Value& value);

// What is known of a tensor that is either an `a` or a `b`. They have the same dtype.
TensorType Either(const TensorType& a, const TensorType& b);
ListType Either(const ListType& a, const ListType& b);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TENSOR_TYPE_H_

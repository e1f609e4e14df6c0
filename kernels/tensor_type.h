// What is known of a tensor before it is computed.

#ifndef RUNNEL_KERNELS_TENSOR_TYPE_H_
#define RUNNEL_KERNELS_TENSOR_TYPE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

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

// How elements lie in memory. All tensors are plain, but for large float32 constants that only ops
// with kPacksWeights read.
struct Storage {
  // The layout. If set, the tensor is cut into panels this wide along its last dimension, which
  // they fill, and each panel is row-major. Otherwise the whole is. Panels of narrow elements are
  // as kernels/narrow_panels.h describes.
  int32_t panel_width = 0;
  // The storage type, if it is float16, bfloat16 or int8 and not the tensor's own.
  DType element = DType::kInvalid;

  bool plain() const { return *this == Storage(); }

  friend bool operator==(const Storage&, const Storage&) = default;
};

struct TensorType {
  DType dtype = DType::kInvalid;
  std::optional<Shape> shape = std::nullopt;       // All of it, or none.
  std::shared_ptr<const ListType> list = nullptr;  // For a variant, if anything is known.
  Storage storage = {};
  // Without `shape`, perhaps the rank and some sizes. An unknown size is negative. Within one graph
  // it is a label below -1, and equal labels stand for equal sizes (runtime/shapes/symbols.h).
  PartialShape partial = std::nullopt;

  // With `shape` set if all the sizes are known, and else `partial`.
  static TensorType Of(DType dtype, PartialShape sizes);

  // Whichever of those two is set, if any.
  const PartialShape& sizes() const { return shape ? shape : partial; }

  // With -1 for each label, which is how a type passes from one graph to another.
  TensorType Unlabelled() const;

  DType stored_dtype() const {
    return storage.element != DType::kInvalid ? storage.element : dtype;
  }

  // Such as "float32[2,3]", "int32[?,3]", "int32?" or "float32[64,32] in panels of 16". Labels are
  // "?1", "?2" and so on.
  std::string ToString() const;

  friend bool operator==(const TensorType& a, const TensorType& b);
};

TensorType TypeOf(const Value& value);

// The tensor of `type` whose memory is `stored`, as a plain Value. That is `stored`, or else a
// copy.
absl::StatusOr<Value> Unpack(const TensorType& type, const Value& stored, Allocator* allocator);

// What is known of a tensor that is either an `a` or a `b`. They have the same dtype.
TensorType Either(const TensorType& a, const TensorType& b);
ListType Either(const ListType& a, const ListType& b);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TENSOR_TYPE_H_

#ifndef RUNNEL_KERNELS_LIST_TENSOR_LIST_H_
#define RUNNEL_KERNELS_LIST_TENSOR_LIST_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/tensor_type.h"

namespace runnel::internal {

// The most elements in one list: a loop over each sample of several minutes of sound.
inline constexpr int64_t kMaxListLength = int64_t{1} << 24;

// What both of two shapes say. Fails if they disagree.
absl::StatusOr<PartialShape> Merge(const PartialShape& a, const PartialShape& b);

// A TensorList or a TensorArray. It is a value: whoever changes one holds the only reference, and a
// copy shares the elements until either is written to. While all elements have one shape, they are
// the rows of one buffer.
class TensorList final : public ListObject {
 public:
  struct Options {
    DType dtype = DType::kInvalid;
    PartialShape element_shape = std::nullopt;  // What every element must match.
    int64_t max_length = kMaxListLength;
    bool grows = false;  // A write past the end lengthens the list.
  };

  // Null pointers for an element that has not been written. Valid until the list changes.
  struct Item {
    const Shape* shape = nullptr;
    const void* data = nullptr;
  };

  explicit TensorList(Options options) : options_(std::move(options)) {}

  // The list that `handle` refers to. Its elements must be of type `dtype`, unless that is
  // kInvalid.
  static absl::StatusOr<TensorList*> Of(const Handle& handle, DType dtype = DType::kInvalid);

  ListType type() const override;
  const Options& options() const { return options_; }
  int64_t length() const { return length_; }

  absl::StatusOr<Item> Get(int64_t index) const;

  // The shape of the zeros that stand for an unwritten element, from `hint` and what the list
  // holds.
  absl::StatusOr<Shape> BlankShape(const PartialShape& hint) const;

  // Drops elements, or adds unwritten ones.
  absl::Status Resize(int64_t length);

  // Copies an element in. It may not be one of this list's own.
  absl::Status Set(int64_t index, const Shape& shape, const void* data, Allocator* allocator);

  // Makes the rows of the owned Value `rows` the elements of an empty list, with no copy.
  absl::Status ShareRows(Value rows);

 private:
  absl::Status CheckIndex(int64_t index) const;
  absl::Status CheckElement(const Shape& shape) const;
  absl::Status NoteNesting(const void* data, int64_t count);
  absl::Status MakeRowWritable(int64_t index, Allocator* allocator);
  void SetRowShape(Shape shape);
  std::byte* Row(int64_t index) const { return rows_.data() + index * row_bytes_; }

  Options options_;
  int64_t length_ = 0;
  int depth_ = 1;  // Of lists within lists, which are destroyed by recursion.

  // The shape of the first element written, and the elements that have it.
  std::optional<Shape> row_shape_;
  int64_t row_size_ = 0;
  int64_t row_bytes_ = 0;
  Value rows_;
  std::vector<bool> in_rows_;  // No longer than the list, or than `rows_`.

  absl::flat_hash_map<int64_t, Value> others_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_LIST_TENSOR_LIST_H_

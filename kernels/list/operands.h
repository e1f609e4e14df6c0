// How list ops get at their inputs. They all have the flag kAnyShape, so that a list whose length
// or elements change in a loop never costs a new preparation. Their kernels check shapes instead.

#ifndef RUNNEL_KERNELS_LIST_OPERANDS_H_
#define RUNNEL_KERNELS_LIST_OPERANDS_H_

#include <cstdint>
#include <optional>

#include "kernels/list/tensor_list.h"
#include "kernels/op.h"

namespace runnel::internal {

// In place of the position of an input that an op lacks.
inline constexpr int kNoInput = -1;

// ---- While preparing

ListType ListTypeOf(const OpBuilder& op, int input);
void DeclareList(OpBuilder& op, int output, ListType type);

// ---- While running

// The list at `input`, for reading. `dtype` is as in TensorList::Of().
absl::StatusOr<const TensorList*> ListAt(const Call& call, int input,
                                         DType dtype = DType::kInvalid);

// Supplies output 0 with the list at `input`, and returns it for changing. It is a copy unless
// nothing else can see the input, which is then no longer valid.
absl::StatusOr<TensorList*> ForwardList(const Call& call, int input, DType dtype = DType::kInvalid);

// Supplies `output` with an empty list, and returns it for filling.
TensorList& NewList(const Call& call, int output, TensorList::Options options);

// An int32 input with one element.
absl::StatusOr<int64_t> ScalarAt(const Call& call, int input);

// An int32 or int64 vector of sizes, or the scalar -1 for an unknown rank.
absl::StatusOr<PartialShape> DecodeElementShape(const Value& sizes);

// The same for `input`, which may be kNoInput.
absl::StatusOr<PartialShape> ElementShapeAt(const Call& call, int input);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_LIST_OPERANDS_H_

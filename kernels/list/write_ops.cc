// Ops that make or change a list. A TensorArray is a list too: its `flow` tensor is the list itself
// and its handle means nothing, so it is a value like any other.

#include <algorithm>

#include "kernels/list/operands.h"

namespace runnel::internal {
namespace {

// The type of a new list with nothing written. `length` is the position of an input, or kNoInput.
ListType BlankType(const OpBuilder& op, const PartialShape& element, int length) {
  ListType type{.blank = true};
  if (IsFullyKnown(element)) type.element = element;
  const Value* known = length == kNoInput ? nullptr : op.constant(length);
  if (known != nullptr && known->size() == 1) type.length = *known->data<int32_t>();
  return type;
}

PartialShape ConstantElementShape(const OpBuilder& op, int input) {
  const Value* sizes = op.constant(input);
  return sizes != nullptr ? DecodeElementShape(*sizes).value_or(std::nullopt) : std::nullopt;
}

// The type of `list` once elements of the shape `item` have been written to it.
ListType Written(const ListType& list, const std::optional<Shape>& item) {
  return Either(list, {.length = list.length, .element = item});
}

std::optional<Shape> RowShape(const OpBuilder& op, int input) {
  const std::optional<Shape>& shape = op.type(input).shape;
  return shape && shape->rank() > 0 ? std::optional(shape->Sub(1)) : std::nullopt;
}

absl::Status CheckHasRows(const Value& tensor) {
  if (tensor.shape().rank() > 0) return absl::OkStatus();
  return Invalid("a scalar cannot be split into the elements of a list");
}

absl::StatusOr<Kernel> EmptyTensorList(OpBuilder& op) {
  ListType type = BlankType(op, ConstantElementShape(op, 0), kNoInput);
  type.length = 0;
  DeclareList(op, 0, std::move(type));
  return [dtype = op.Type("element_dtype")](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 0));
    ASSIGN_OR_RETURN(const int64_t most, ScalarAt(call, 1));
    NewList(
        call, 0,
        {dtype, std::move(element), most < 0 ? kMaxListLength : std::min(most, kMaxListLength)});
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Reserve(OpBuilder& op) {
  DeclareList(op, 0, BlankType(op, ConstantElementShape(op, 0), 1));
  return [dtype = op.Type("element_dtype")](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 0));
    ASSIGN_OR_RETURN(const int64_t length, ScalarAt(call, 1));
    return NewList(call, 0, {dtype, std::move(element)}).Resize(length);
  };
}

absl::StatusOr<Kernel> TensorArray(OpBuilder& op) {
  const TensorList::Options options{.dtype = op.Type("dtype"),
                                    .element_shape = op.attr("element_shape").shapes[0],
                                    .grows = op.Bool("dynamic_size")};
  op.Known(0, Value::OfHandle(DType::kResource, nullptr));
  DeclareList(op, 1, BlankType(op, options.element_shape, options.grows ? kNoInput : 0));
  return [options](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t length, ScalarAt(call, 0));
    return NewList(call, 1, options).Resize(length);
  };
}

absl::StatusOr<Kernel> FromTensor(OpBuilder& op) {
  ListType type{.element = RowShape(op, 0)};
  if (type.element) type.length = op.shape(0)[0];
  DeclareList(op, 0, std::move(type));
  return [](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 1));
    ASSIGN_OR_RETURN(Value rows, call.Take(0));
    RETURN_IF_ERROR(CheckHasRows(rows));
    const DType dtype = rows.dtype();
    return NewList(call, 0, {dtype, std::move(element)}).ShareRows(std::move(rows));
  };
}

// The inputs of a write: which list, where in it, and what. Kernels hold on to the last before they
// take the first, which may be the same tensor.
struct Write {
  int list;
  int where;
  int what;
};

Kernel SetItem(OpBuilder& op, Write at, bool resize) {
  ListType type = Written(ListTypeOf(op, at.list), op.type(at.what).shape);
  if (resize) type.length.reset();
  DeclareList(op, 0, std::move(type));
  return [at, resize](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t index, ScalarAt(call, at.where));
    const Value item = call.Input(at.what);
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, at.list, item.dtype()));
    if (resize && index >= list->length()) RETURN_IF_ERROR(list->Resize(index + 1));
    return list->Set(index, item.shape(), item.data(), call.allocator());
  };
}

absl::StatusOr<Kernel> ListSetItem(OpBuilder& op) {
  return SetItem(op, {0, 1, 2}, op.Bool("resize_if_index_out_of_bounds"));
}

absl::StatusOr<Kernel> ArrayWrite(OpBuilder& op) { return SetItem(op, {3, 1, 2}, false); }

absl::Status Append(TensorList& list, TensorList::Item item, Allocator* allocator) {
  RETURN_IF_ERROR(list.Resize(list.length() + 1));
  if (item.shape == nullptr) return absl::OkStatus();
  return list.Set(list.length() - 1, *item.shape, item.data, allocator);
}

absl::StatusOr<Kernel> PushBack(OpBuilder& op) {
  ListType type = Written(ListTypeOf(op, 0), op.type(1).shape);
  if (type.length) ++*type.length;
  DeclareList(op, 0, std::move(type));
  return [](const Call& call) -> absl::Status {
    const Value item = call.Input(1);
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, 0, item.dtype()));
    return Append(*list, {&item.shape(), item.data()}, call.allocator());
  };
}

absl::StatusOr<Kernel> Resize(OpBuilder& op) {
  ListType type = ListTypeOf(op, 0);
  type.length = BlankType(op, std::nullopt, 1).length;
  DeclareList(op, 0, std::move(type));
  return [](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t length, ScalarAt(call, 1));
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, 0));
    return list->Resize(length);
  };
}

// Writes row i of `rows` to element `indices[i]`.
absl::Status ScatterRows(TensorList& list, const Value& indices, const Value& rows, bool resize,
                         Allocator* allocator) {
  RETURN_IF_ERROR(CheckHasRows(rows));
  if (indices.shape() != Shape{rows.shape()[0]}) {
    return Invalid("indices are ", indices.shape(), " but the tensor is ", rows.shape());
  }
  const Shape shape = rows.shape().Sub(1);
  const std::byte* row = rows.data();
  for (const int64_t index : indices.elements<int32_t>()) {
    if (resize && index >= list.length()) RETURN_IF_ERROR(list.Resize(index + 1));
    RETURN_IF_ERROR(list.Set(index, shape, row, allocator));
    row += shape.size() * SizeOf(rows.dtype());
  }
  return absl::OkStatus();
}

Kernel ScatterInto(OpBuilder& op, Write at, bool resize) {
  ListType type = Written(ListTypeOf(op, at.list), RowShape(op, at.what));
  if (resize) type.length.reset();
  DeclareList(op, 0, std::move(type));
  return [at, resize](const Call& call) -> absl::Status {
    const Value rows = call.Input(at.what);
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, at.list, rows.dtype()));
    return ScatterRows(*list, call.Input(at.where), rows, resize, call.allocator());
  };
}

absl::StatusOr<Kernel> ListScatterInto(OpBuilder& op) { return ScatterInto(op, {0, 2, 1}, true); }
absl::StatusOr<Kernel> ArrayScatter(OpBuilder& op) { return ScatterInto(op, {3, 1, 2}, false); }

absl::StatusOr<Kernel> ListScatter(OpBuilder& op) {
  DeclareList(op, 0, {.element = RowShape(op, 0)});
  return [sized = op.input_count() > 3](const Call& call) -> absl::Status {
    const Value rows = call.Input(0);
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 2));
    ASSIGN_OR_RETURN(const int64_t length, sized ? ScalarAt(call, 3) : -1);
    TensorList& list = NewList(call, 0, {rows.dtype(), std::move(element)});
    if (length != -1) RETURN_IF_ERROR(list.Resize(length));
    return ScatterRows(list, call.Input(1), rows, length == -1, call.allocator());
  };
}

// Writes the next `lengths[i]` rows of `tensor` to element i.
absl::Status SplitRows(TensorList& list, const Value& lengths, const Value& tensor,
                       Allocator* allocator) {
  RETURN_IF_ERROR(CheckHasRows(tensor));
  const auto mismatch = [&] {
    return Invalid("lengths must be a vector of sizes that add up to ", tensor.shape()[0]);
  };
  if (lengths.shape().rank() != 1) return mismatch();
  Shape shape = tensor.shape();
  int64_t left = shape[0];
  const std::byte* data = tensor.data();
  for (int64_t i = 0; i < lengths.size(); ++i) {
    shape[0] = lengths.data<int64_t>()[i];
    if (shape[0] < 0 || shape[0] > left) return mismatch();
    RETURN_IF_ERROR(list.Set(i, shape, data, allocator));
    left -= shape[0];
    data += shape.size() * SizeOf(tensor.dtype());
  }
  return left == 0 ? absl::OkStatus() : mismatch();
}

absl::StatusOr<Kernel> ListSplit(OpBuilder& op) {
  DeclareList(op, 0, {});
  return [](const Call& call) -> absl::Status {
    const Value tensor = call.Input(0);
    const Value lengths = call.Input(2);
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 1));
    if (element && element->rank() > 0) (*element)[0] = -1;
    TensorList& list = NewList(call, 0, {tensor.dtype(), std::move(element)});
    RETURN_IF_ERROR(list.Resize(lengths.size()));
    return SplitRows(list, lengths, tensor, call.allocator());
  };
}

absl::StatusOr<Kernel> ArraySplit(OpBuilder& op) {
  DeclareList(op, 0, {.length = ListTypeOf(op, 3).length});
  return [](const Call& call) -> absl::Status {
    const Value tensor = call.Input(1);
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, 3, tensor.dtype()));
    return SplitRows(*list, call.Input(2), tensor, call.allocator());
  };
}

// Supplies output 0 with a copy of each list in input 0, which `extend(i, copy)` may change.
absl::Status ExtendEach(const Call& call, DType dtype,
                        absl::FunctionRef<absl::Status(int64_t, TensorList&)> extend) {
  const Value lists = call.Input(0);
  ASSIGN_OR_RETURN(Handle* const results, call.Allocate<Handle>(0, lists.shape()));
  for (int64_t i = 0; i < lists.size(); ++i) {
    ASSIGN_OR_RETURN(const TensorList* const list, TensorList::Of(lists.data<Handle>()[i], dtype));
    auto copy = std::make_shared<TensorList>(*list);
    RETURN_IF_ERROR(extend(i, *copy));
    results[i] = std::move(copy);
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> PushBackBatch(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(1, "tensor", 1));
  if (op.shape(0) != Shape{op.shape(1)[0]}) {
    return Invalid("the lists are ", op.shape(0), " but the tensor is ", op.shape(1));
  }
  op.Dynamic(0);
  return [dtype = op.dtype(1), shape = op.shape(1).Sub(1)](const Call& call) {
    return ExtendEach(call, dtype, [&](int64_t i, TensorList& list) {
      return Append(list, {&shape, call.in(1) + i * shape.size() * SizeOf(dtype)},
                    call.allocator());
    });
  };
}

absl::StatusOr<Kernel> ConcatLists(OpBuilder& op) {
  if (op.shape(0) != op.shape(1)) {
    return Invalid("shapes ", op.shape(0), " and ", op.shape(1), " differ");
  }
  op.Dynamic(0);
  return [dtype = op.Type("element_dtype")](const Call& call) {
    return ExtendEach(call, dtype, [&](int64_t i, TensorList& list) -> absl::Status {
      ASSIGN_OR_RETURN(const TensorList* const tail, TensorList::Of(call.in<Handle>(1)[i], dtype));
      for (int64_t k = 0; k < tail->length(); ++k) {
        RETURN_IF_ERROR(Append(list, *tail->Get(k), call.allocator()));
      }
      return absl::OkStatus();
    });
  };
}

absl::StatusOr<Kernel> ArrayClose(OpBuilder& /*op*/) { return Kernel(); }

constexpr OpDef kOps[] = {
    {"EmptyTensorList",
     "element_shape: index, max_num_elements: int32 -> handle: variant; element_dtype: any",
     EmptyTensorList, kAnyShape},
    {"TensorListReserve",
     "element_shape: index, num_elements: int32 -> handle: variant; element_dtype: any", Reserve,
     kAnyShape},
    {"TensorListFromTensor", "tensor: any, element_shape: index -> output_handle: variant",
     FromTensor, kAnyShape},
    {"TensorListSetItem",
     "input_handle: variant, index: int32, item: any -> output_handle: variant; "
     "resize_if_index_out_of_bounds: b = false",
     ListSetItem, kAnyShape},
    {"TensorListPushBack", "input_handle: variant, tensor: any -> output_handle: variant", PushBack,
     kAnyShape},
    {"TensorListResize", "input_handle: variant, size: int32 -> output_handle: variant", Resize,
     kAnyShape},
    {"TensorListScatter",
     "tensor: any, indices: int32, element_shape: index -> output_handle: variant", ListScatter,
     kAnyShape},
    {"TensorListScatterV2",
     "tensor: any, indices: int32, element_shape: index, num_elements: int32 -> "
     "output_handle: variant",
     ListScatter, kAnyShape},
    {"TensorListScatterIntoExistingList",
     "input_handle: variant, tensor: any, indices: int32 -> output_handle: variant",
     ListScatterInto, kAnyShape},
    {"TensorListSplit",
     "tensor: any, element_shape: index, lengths: int64 -> output_handle: variant", ListSplit,
     kAnyShape},
    {"TensorListPushBackBatch", "input_handles: variant, tensor: any -> output_handles: variant",
     PushBackBatch},
    {"TensorListConcatLists",
     "input_a: variant, input_b: variant -> output: variant; element_dtype: any", ConcatLists},
    {"TensorArrayV3",
     "size: int32 -> handle: resource, flow: variant; "
     "dtype: any, element_shape: shape = ?, dynamic_size: b = false",
     TensorArray, kAnyShape},
    {"TensorArrayWriteV3",
     "handle: resource, index: int32, value: any, flow_in: variant -> flow_out: variant",
     ArrayWrite, kAnyShape},
    {"TensorArrayScatterV3",
     "handle: resource, indices: int32, value: any, flow_in: variant -> flow_out: variant",
     ArrayScatter, kAnyShape},
    {"TensorArraySplitV3",
     "handle: resource, value: any, lengths: int64, flow_in: variant -> flow_out: variant",
     ArraySplit, kAnyShape},
    {"TensorArrayCloseV3", "handle: resource ->", ArrayClose, kAnyShape},
};

}  // namespace

OpTable ListWriteOps() { return kOps; }

}  // namespace runnel::internal

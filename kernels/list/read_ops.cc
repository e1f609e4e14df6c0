// Ops that read tensors out of a TensorList or a TensorArray. An unwritten element reads as zeros.

#include "kernels/list/operands.h"

namespace runnel::internal {
namespace {

// An output that is in the arena if the list's type decides its shape, and else dynamic.
class Destination {
 public:
  Destination(OpBuilder& op, int output, std::optional<Shape> planned)
      : output_(output), dtype_(op.output_dtype(output)), planned_(std::move(planned)) {
    // A kernel with only empty outputs in the arena is not run, and so would check nothing.
    if (planned_ && planned_->size() == 0) {
      op.Supplied(output, {dtype_, planned_});
    } else if (planned_) {
      op.Output(output, *planned_);
    } else {
      op.Dynamic(output);
    }
  }

  DType dtype() const { return dtype_; }

  absl::StatusOr<std::byte*> Open(const Call& call, const Shape& shape) const {
    if (planned_ && shape != *planned_) {
      return Invalid("the result is ", shape, " but the list's elements promised ", *planned_);
    }
    if (planned_ && shape.size() > 0) return call.out(output_);
    return call.Allocate(output_, shape);
  }

 private:
  int output_;
  DType dtype_;
  std::optional<Shape> planned_;
};

// Finds the shape of unwritten elements, from the list and from all that the op knows.
struct ShapeHints {
  absl::StatusOr<Shape> BlankShape(const Call& call, const TensorList& list) const {
    ASSIGN_OR_RETURN(const PartialShape given, ElementShapeAt(call, input));
    ASSIGN_OR_RETURN(const PartialShape merged, Merge(given, known));
    return list.BlankShape(merged);
  }

  int input = kNoInput;
  PartialShape known = std::nullopt;
};

void CopyOrZero(DType dtype, TensorList::Item item, std::byte* to, int64_t count) {
  if (item.shape != nullptr) {
    CopyElements(dtype, item.data, to, count);
  } else {
    ZeroElements(dtype, to, count);
  }
}

absl::Status ReadItem(const Call& call, const TensorList& list, int64_t index,
                      const ShapeHints& hints, const Destination& destination) {
  ASSIGN_OR_RETURN(const TensorList::Item item, list.Get(index));
  Shape blank;
  if (item.shape == nullptr) {
    ASSIGN_OR_RETURN(blank, hints.BlankShape(call, list));
  }
  const Shape& shape = item.shape != nullptr ? *item.shape : blank;
  ASSIGN_OR_RETURN(std::byte* const out, destination.Open(call, shape));
  CopyOrZero(destination.dtype(), item, out, shape.size());
  return absl::OkStatus();
}

template <int kList, int kShape>
absl::StatusOr<Kernel> GetItem(OpBuilder& op) {
  const ShapeHints hints{kShape, ListTypeOf(op, kList).element};
  return [hints, destination = Destination(op, 0, hints.known)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, kList, destination.dtype()));
    ASSIGN_OR_RETURN(const int64_t index, ScalarAt(call, 1));
    return ReadItem(call, *list, index, hints, destination);
  };
}

absl::StatusOr<Kernel> PopBack(OpBuilder& op) {
  ListType type = ListTypeOf(op, 0);
  const ShapeHints hints{1, type.element};
  if (type.length > 0) --*type.length;
  DeclareList(op, 0, std::move(type));
  return [hints, destination = Destination(op, 1, hints.known)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(TensorList* const list, ForwardList(call, 0, destination.dtype()));
    if (list->length() == 0) return Invalid("cannot pop from an empty list");
    RETURN_IF_ERROR(ReadItem(call, *list, list->length() - 1, hints, destination));
    return list->Resize(list->length() - 1);
  };
}

// Stacks `count` elements: those at `indices`, or the first ones if that is null.
absl::Status StackItems(const Call& call, const TensorList& list, const int32_t* indices,
                        int64_t count, const ShapeHints& hints, const Destination& destination) {
  const auto get = [&](int64_t i) { return list.Get(indices != nullptr ? indices[i] : i); };
  PartialShape shape;
  for (int64_t i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(const TensorList::Item item, get(i));
    if (item.shape == nullptr || *item.shape == shape) continue;
    if (shape) return Invalid("cannot stack elements of shapes ", *shape, " and ", *item.shape);
    shape = *item.shape;
  }
  if (shape) {
    ASSIGN_OR_RETURN(const PartialShape given, ElementShapeAt(call, hints.input));
    RETURN_IF_ERROR(Merge(given, shape).status());
  } else {
    ASSIGN_OR_RETURN(shape, hints.BlankShape(call, list));
  }
  ASSIGN_OR_RETURN(std::byte* const out, destination.Open(call, Shape{count} + *shape));
  const DType dtype = destination.dtype();
  const int64_t size = shape->size();
  for (int64_t i = 0; i < count; ++i)
    CopyOrZero(dtype, *get(i), out + i * size * SizeOf(dtype), size);
  return absl::OkStatus();
}

absl::StatusOr<Kernel> Stack(OpBuilder& op) {
  const ListType type = ListTypeOf(op, 0);
  const int64_t declared = op.Int("num_elements");
  const int64_t length = declared >= 0 ? declared : type.length.value_or(-1);
  std::optional<Shape> planned;
  if (length >= 0 && type.element) planned = Shape{length} + *type.element;
  return [declared, hints = ShapeHints{1, type.element},
          destination = Destination(op, 0, planned)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, 0, destination.dtype()));
    if (declared >= 0 && declared != list->length()) {
      return Invalid("num_elements is ", declared, " but the list has ", list->length());
    }
    return StackItems(call, *list, nullptr, list->length(), hints, destination);
  };
}

template <int kList, int kShape>
absl::StatusOr<Kernel> Gather(OpBuilder& op) {
  ShapeHints hints{kShape, ListTypeOf(op, kList).element};
  std::optional<Shape> planned;
  if (op.type(1).shape && hints.known) planned = Shape{op.shape(1).size()} + *hints.known;
  if (kShape == kNoInput && !hints.known) hints.known = op.attr("element_shape").shapes[0];
  return [hints, destination = Destination(op, 0, planned)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, kList, destination.dtype()));
    const Value indices = call.Input(1);
    return StackItems(call, *list, indices.data<int32_t>(), indices.size(), hints, destination);
  };
}

// Joins the elements along their first dimension into output 0, and lists its sizes in output 1.
// `leading` gives those sizes for unwritten elements, if `element` does not.
absl::Status ConcatItems(const Call& call, const TensorList& list, PartialShape element,
                         std::span<const int64_t> leading) {
  ASSIGN_OR_RETURN(element, Merge(element, list.options().element_shape));
  if (element && element->rank() == 0) return Invalid("cannot concatenate scalars");
  const int64_t usual_rows = element ? (*element)[0] : -1;
  PartialShape rest = element ? PartialShape(element->Sub(1)) : std::nullopt;

  ASSIGN_OR_RETURN(int64_t* const lengths, call.Allocate<int64_t>(1, {list.length()}));
  int64_t rows = 0;
  for (int64_t i = 0; i < list.length(); ++i) {
    if (const Shape* shape = list.Get(i)->shape) {
      if (shape->rank() == 0) return Invalid("cannot concatenate scalars");
      ASSIGN_OR_RETURN(rest, Merge(rest, shape->Sub(1)));
      lengths[i] = (*shape)[0];
    } else {
      lengths[i] = usual_rows < 0 && i < std::ssize(leading) ? leading[i] : usual_rows;
    }
    if (lengths[i] < 0) return Invalid("element ", i, " is unwritten and its size is unknown");
    if (__builtin_add_overflow(rows, lengths[i], &rows)) return PastLimit("too many rows");
  }
  if (!IsFullyKnown(rest)) return Invalid("nothing is written, and the elements' shape is unknown");

  const DType dtype = list.options().dtype;
  ASSIGN_OR_RETURN(std::byte * out, call.Allocate(0, Shape{rows} + *rest));
  for (int64_t i = 0; i < list.length(); ++i) {
    CopyOrZero(dtype, *list.Get(i), out, lengths[i] * rest->size());
    out += lengths[i] * rest->size() * SizeOf(dtype);
  }
  return absl::OkStatus();
}

Kernel Concat(OpBuilder& op, int input, const PartialShape& element) {
  op.Dynamic(0);
  op.Dynamic(1);
  return [=, dtype = op.output_dtype(0)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, input, dtype));
    return ConcatItems(call, *list, element, {});
  };
}

absl::StatusOr<Kernel> ListConcat(OpBuilder& op) {
  return Concat(op, 0, op.attr("element_shape").shapes[0]);
}

absl::StatusOr<Kernel> ArrayConcat(OpBuilder& op) {
  const PartialShape& rest = op.attr("element_shape_except0").shapes[0];
  return Concat(op, 1, rest ? PartialShape(Shape{-1} + *rest) : std::nullopt);
}

absl::StatusOr<Kernel> ListConcatV2(OpBuilder& op) {
  op.Dynamic(0);
  op.Dynamic(1);
  return [dtype = op.output_dtype(0)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, 0, dtype));
    ASSIGN_OR_RETURN(PartialShape element, ElementShapeAt(call, 1));
    const Value leading = call.Input(2);
    return ConcatItems(call, *list, std::move(element), leading.elements<int64_t>());
  };
}

template <int kList>
absl::StatusOr<Kernel> Length(OpBuilder& op) {
  if (const std::optional<int64_t> length = ListTypeOf(op, kList).length) {
    op.Known(0, Value::Scalar(static_cast<int32_t>(*length)));
    return Kernel();
  }
  op.Output(0, {});
  return [](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, kList));
    *call.out<int32_t>(0) = static_cast<int32_t>(list->length());
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> ElementShape(OpBuilder& op) {
  op.Dynamic(0);
  return [dtype = op.output_dtype(0)](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const TensorList* const list, ListAt(call, 0));
    const PartialShape& shape = list->options().element_shape;
    call.Set(0, shape ? Value::OfIndices(dtype, {shape->rank()}, shape->dims())
                      : Value::OfIndices(dtype, {}, Dims{-1}));
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"TensorListGetItem",
     "input_handle: variant, index: int32, element_shape: int32 -> item: element_dtype",
     GetItem<0, 2>, kAnyShape},
    {"TensorListPopBack",
     "input_handle: variant, element_shape: int32 -> output_handle: variant, tensor: element_dtype",
     PopBack, kAnyShape},
    {"TensorListStack",
     "input_handle: variant, element_shape: int32 -> tensor: element_dtype; num_elements: i = -1",
     Stack, kAnyShape},
    {"TensorListGather",
     "input_handle: variant, indices: int32, element_shape: int32 -> values: element_dtype",
     Gather<0, 2>, kAnyShape},
    {"TensorListConcat",
     "input_handle: variant -> tensor: element_dtype, lengths: int64; element_shape: shape = ?",
     ListConcat, kAnyShape},
    {"TensorListConcatV2",
     "input_handle: variant, element_shape: index, leading_dims: int64 -> "
     "tensor: element_dtype, lengths: int64",
     ListConcatV2, kAnyShape},
    {"TensorListLength", "input_handle: variant -> length: int32", Length<0>, kAnyShape},
    {"TensorListElementShape",
     "input_handle: variant -> element_shape: shape_type; shape_type: index", ElementShape,
     kAnyShape},
    {"TensorArrayReadV3", "handle: resource, index: int32, flow_in: variant -> value: dtype",
     GetItem<2, kNoInput>, kAnyShape},
    {"TensorArrayGatherV3",
     "handle: resource, indices: int32, flow_in: variant -> value: dtype; element_shape: shape = ?",
     Gather<2, kNoInput>, kAnyShape},
    {"TensorArrayConcatV3",
     "handle: resource, flow_in: variant -> value: dtype, lengths: int64; "
     "element_shape_except0: shape = ?",
     ArrayConcat, kAnyShape},
    {"TensorArraySizeV3", "handle: resource, flow_in: variant -> size: int32", Length<1>,
     kAnyShape},
};

}  // namespace

OpTable ListReadOps() { return kOps; }

}  // namespace runnel::internal

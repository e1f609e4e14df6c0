#include "kernels/tensor_type.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "kernels/narrow_panels.h"

namespace runnel::internal {
namespace {

template <class T>
std::optional<T> IfEqual(const std::optional<T>& a, const std::optional<T>& b) {
  return a == b ? a : std::nullopt;
}

template <class T>
void CopyRows(const T* from, const Shape& shape, int64_t width, float* to) {
  const int64_t depth = shape.outer();
  for (int64_t column = 0; column < shape.back(); column += width) {
    for (int64_t row = 0; row < depth; ++row, from += width) {
      std::transform(from, from + width, to + row * shape.back() + column,
                     [](T element) { return static_cast<float>(element); });
    }
  }
}

template <class T>
void Widen(const NarrowPanels& panels, const T* from, float* to) {
  constexpr int64_t kPerWord = sizeof(int32_t) / sizeof(T);
  for (int64_t first = 0; first < panels.columns; first += panels.width) {
    const int64_t count = std::min(panels.width, panels.columns - first);
    const auto* const steps =
        reinterpret_cast<const float*>(from) + panels.padded_words() * panels.width;
    for (int64_t row = 0; row < panels.depth; ++row) {
      const T* const elements = from + row / kPerWord * kPerWord * panels.width + row % kPerWord;
      for (int64_t i = 0; i < count; ++i) {
        to[row * panels.columns + first + i] =
            static_cast<float>(elements[i * kPerWord]) * (std::is_integral_v<T> ? steps[i] : 1);
      }
    }
    from += panels.panel_size() * kPerWord;
  }
}

}  // namespace

TensorType TensorType::Of(DType dtype, PartialShape sizes) {
  TensorType type{dtype};
  (IsFullyKnown(sizes) ? type.shape : type.partial) = std::move(sizes);
  return type;
}

TensorType TensorType::Unlabelled() const {
  TensorType type = *this;
  for (int axis = 0; partial && axis < partial->rank(); ++axis)
    (*type.partial)[axis] = std::max<int64_t>((*partial)[axis], -1);
  return type;
}

std::string TensorType::ToString() const {
  const auto append = [](std::string* list, int64_t size) {
    absl::StrAppend(list, size < 0 ? "?" : "");
    if (size != -1) absl::StrAppend(list, size < 0 ? -1 - size : size);
  };
  std::string text =
      absl::StrCat(dtype, sizes() ? "[" + absl::StrJoin(*sizes(), ",", append) + "]" : "?");
  if (list != nullptr) {
    absl::StrAppend(&text, " list of ", list->length ? absl::StrCat(*list->length) : "?", " x ",
                    list->element ? list->element->ToString() : "?");
  }
  if (stored_dtype() != dtype) absl::StrAppend(&text, " as ", stored_dtype());
  if (storage.panel_width > 0) absl::StrAppend(&text, " in panels of ", storage.panel_width);
  return text;
}

bool operator==(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.partial == b.partial &&
         a.storage == b.storage && (a.list && b.list ? *a.list == *b.list : a.list == b.list);
}

TensorType TypeOf(const Value& value) {
  TensorType type{value.dtype(), value.shape()};
  if (value.dtype() == DType::kVariant && value.shape().rank() == 0) {
    if (const auto* list = dynamic_cast<const ListObject*>(value.data<Handle>()->get())) {
      type.list = std::make_shared<ListType>(list->type());
    }
  }
  return type;
}

absl::StatusOr<Value> Unpack(const TensorType& type, const Value& stored, Allocator* allocator) {
  if (type.storage.plain()) return stored;
  const Shape& shape = *type.shape;
  const int64_t width = type.storage.panel_width > 0 ? type.storage.panel_width : shape.back();
  ASSIGN_OR_RETURN(const Value plain, Value::Allocate(DType::kFloat32, shape, allocator));
  if (type.storage.panel_width > 0 && type.stored_dtype() != DType::kFloat32) {
    const NarrowPanels panels{type.stored_dtype(), shape.outer(), shape.back(), width};
    return Dispatch(Types<BFloat16, int8_t>(), panels.element,
                    [&]<class T>() -> absl::StatusOr<Value> {
                      Widen(panels, stored.data<T>(), plain.data<float>());
                      return plain;
                    });
  }
  return Dispatch(kHalves + Types<float>(), type.stored_dtype(),
                  [&]<class T>() -> absl::StatusOr<Value> {
                    CopyRows(stored.data<T>(), shape, width, plain.data<float>());
                    return plain;
                  });
}

ListType Either(const ListType& a, const ListType& b) {
  return {.length = IfEqual(a.length, b.length),
          .element = IfEqual(a.blank ? b.element : a.element, b.blank ? a.element : b.element),
          .blank = a.blank && b.blank};
}

TensorType Either(const TensorType& a, const TensorType& b) {
  PartialShape sizes = a.sizes();
  if (sizes && (!b.sizes() || b.sizes()->rank() != sizes->rank())) sizes.reset();
  for (int axis = 0; sizes && axis < sizes->rank(); ++axis) {
    if ((*sizes)[axis] != (*b.sizes())[axis]) (*sizes)[axis] = -1;
  }
  TensorType type = TensorType::Of(a.dtype, std::move(sizes));
  if (a.list && b.list) type.list = std::make_shared<ListType>(Either(*a.list, *b.list));
  return type;
}

}  // namespace runnel::internal

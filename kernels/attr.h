// The attributes of a node.

#ifndef RUNNEL_KERNELS_ATTR_H_
#define RUNNEL_KERNELS_ATTR_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/value.h"

namespace runnel::internal {

// The C++ type of a native attribute: any T with a `kAttrType`, by which signatures name it. If it
// has a ToString(), a graph's dump shows that.
struct NativeType {
  std::string_view name;
  std::string (*text)(const void* value);
};

template <class T>
inline constexpr NativeType kNativeType = {T::kAttrType, [](const void* value) -> std::string {
                                             if constexpr (requires { &T::ToString; }) {
                                               return static_cast<const T*>(value)->ToString();
                                             } else {
                                               return std::string(T::kAttrType);
                                             }
                                           }};

// One value or a list of values of one kind. A single value is stored as a list of one.
struct Attr {
  enum class Kind {
    kNone,  // Unset, or an empty list, whose kind a file does not say.
    kInt,
    kBool,  // In `ints`.
    kType,  // In `ints`.
    kFloat,
    kString,
    kFunction,     // Names, in `strings`.
    kPlaceholder,  // In a function's body: the name of an attribute of the call, in `strings`.
    kShape,
    kTensor,
    kNative,  // Made by Runnel for its own ops. No file can hold one.
    kBroken,  // Unreadable, which matters only if its node is needed. `strings` holds the reason.
  };

  // NOLINTBEGIN(google-explicit-constructor): attribute lists read as {{"axis", 1}}.
  Attr();
  Attr(int value);
  Attr(int64_t value);
  Attr(bool value);
  Attr(float value);
  Attr(DType value);
  Attr(const char* value);
  Attr(std::string value);
  Attr(PartialShape value);
  Attr(Value value);
  Attr(std::vector<int64_t> values);
  Attr(std::vector<float> values);
  Attr(std::vector<std::string> values);
  Attr(const std::vector<DType>& values);
  // NOLINTEND(google-explicit-constructor)

  template <class T>
  static Attr Native(std::shared_ptr<T> value) {
    return {std::move(value), kNativeType<std::remove_const_t<T>>};
  }

  Attr(const Attr& other);
  Attr(Attr&& other) noexcept;
  Attr& operator=(const Attr& other);
  Attr& operator=(Attr&& other) noexcept;
  ~Attr();

  // The value. A signature guarantees the kind, so each throws std::logic_error on another.
  int64_t AsInt() const;
  bool AsBool() const;
  DType AsType() const;
  float AsFloat() const;
  const std::string& AsString() const;
  const PartialShape& AsShape() const;
  const std::vector<int64_t>& AsInts() const;  // Of any list that is kept in `ints`.
  // Null if the attribute has its default of null.
  template <class T>
  std::shared_ptr<const T> As() const {
    return std::static_pointer_cast<const T>(NativeOf(T::kAttrType));
  }

  template <class T>
  bool Holds() const {
    return native_type != nullptr && native_type->name == T::kAttrType;
  }

  // Such as [1,2,2,1] or "SAME". Of a tensor, only the type and shape.
  std::string ToString() const;

  friend bool operator==(const Attr& a, const Attr& b);

  Kind kind = Kind::kNone;
  bool is_list = false;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<PartialShape> shapes;
  std::vector<Value> tensors;
  // For kNative, the value. For kFunction, null or CallAttrs.
  std::shared_ptr<const void> native;
  const NativeType* native_type = nullptr;

 private:
  Attr(std::shared_ptr<const void> value, const NativeType& type);

  const Attr& Single(Kind wanted) const;
  const std::shared_ptr<const void>& NativeOf(std::string_view type) const;
};

// Attributes by name. Copies share their storage until one is changed.
class Attrs {
 public:
  using Entry = std::pair<std::string, Attr>;

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries);
  explicit Attrs(std::vector<Entry> entries);

  const Attr* Find(std::string_view name) const;
  void Set(std::string_view name, Attr value);

  std::span<const Entry> entries() const;

  friend bool operator==(const Attrs& a, const Attrs& b);

 private:
  std::shared_ptr<const std::vector<Entry>> entries_;
};

// The attributes that each function of a kFunction attribute is called with.
struct CallAttrs {
  static constexpr std::string_view kAttrType = "CallAttrs";

  std::vector<Attrs> each;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ATTR_H_

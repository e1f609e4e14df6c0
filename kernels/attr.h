// The attributes of a node.

#ifndef RUNNEL_KERNELS_ATTR_H_
#define RUNNEL_KERNELS_ATTR_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/value.h"

namespace runnel::internal {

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
    kOpaque,  // Made by Runnel for its own ops. No file can hold one.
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
  static Attr Opaque(std::shared_ptr<const void> value);

  Attr(const Attr& other);
  Attr(Attr&& other) noexcept;
  Attr& operator=(const Attr& other);
  Attr& operator=(Attr&& other) noexcept;
  ~Attr();

  friend bool operator==(const Attr& a, const Attr& b);

  Kind kind = Kind::kNone;
  bool is_list = false;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<PartialShape> shapes;
  std::vector<Value> tensors;
  // For kOpaque, the value. For kFunction, null or a std::vector<Attrs> with the attributes that
  // each function is called with.
  std::shared_ptr<const void> opaque;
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

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ATTR_H_

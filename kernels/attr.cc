#include "kernels/attr.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"

namespace runnel::internal {

Attr::Attr() = default;
Attr::Attr(int value) : Attr(int64_t{value}) {}
Attr::Attr(int64_t value) : kind(Kind::kInt), ints{value} {}
Attr::Attr(bool value) : kind(Kind::kBool), ints{value ? 1 : 0} {}
Attr::Attr(float value) : kind(Kind::kFloat), floats{value} {}
Attr::Attr(DType value) : kind(Kind::kType), ints{static_cast<int64_t>(value)} {}
Attr::Attr(const char* value) : Attr(std::string(value)) {}
Attr::Attr(std::string value) : kind(Kind::kString), strings{std::move(value)} {}
Attr::Attr(PartialShape value) : kind(Kind::kShape), shapes{std::move(value)} {}
Attr::Attr(Value value) : kind(Kind::kTensor), tensors{std::move(value)} {}
Attr::Attr(std::vector<int64_t> values)
    : kind(Kind::kInt), is_list(true), ints(std::move(values)) {}
Attr::Attr(std::vector<float> values)
    : kind(Kind::kFloat), is_list(true), floats(std::move(values)) {}
Attr::Attr(std::vector<std::string> values)
    : kind(Kind::kString), is_list(true), strings(std::move(values)) {}
Attr::Attr(const std::vector<DType>& values) : kind(Kind::kType), is_list(true) {
  for (const DType dtype : values) ints.push_back(static_cast<int64_t>(dtype));
}

Attr::Attr(std::shared_ptr<const void> value, const NativeType& type)
    : kind(Kind::kNative), native(std::move(value)), native_type(&type) {}

Attr::Attr(const Attr& other) = default;
Attr::Attr(Attr&& other) noexcept = default;
Attr& Attr::operator=(const Attr& other) = default;
Attr& Attr::operator=(Attr&& other) noexcept = default;
Attr::~Attr() = default;

const Attr& Attr::Single(Kind wanted) const {
  if (kind != wanted || is_list) throw std::logic_error("an attribute is read as another kind");
  return *this;
}

int64_t Attr::AsInt() const { return Single(Kind::kInt).ints[0]; }
bool Attr::AsBool() const { return Single(Kind::kBool).ints[0] != 0; }
DType Attr::AsType() const { return static_cast<DType>(Single(Kind::kType).ints[0]); }
float Attr::AsFloat() const { return Single(Kind::kFloat).floats[0]; }
const std::string& Attr::AsString() const { return Single(Kind::kString).strings[0]; }
const PartialShape& Attr::AsShape() const { return Single(Kind::kShape).shapes[0]; }

const std::vector<int64_t>& Attr::AsInts() const {
  const bool listed = is_list && (kind == Kind::kInt || kind == Kind::kBool || kind == Kind::kType);
  if (!listed && kind != Kind::kNone) throw std::logic_error("an attribute is read as a list");
  return ints;
}

const std::shared_ptr<const void>& Attr::NativeOf(std::string_view type) const {
  if (native != nullptr ? native_type->name != type : kind != Kind::kNative) {
    throw std::logic_error(absl::StrCat("an attribute is read as a ", type, ", which it is not"));
  }
  return native;
}

std::string Attr::ToString() const {
  if (kind == Kind::kNative) return native != nullptr ? native_type->text(native.get()) : "null";
  std::vector<std::string> items;
  items.reserve(ints.size() + floats.size() + strings.size() + shapes.size() + tensors.size());
  for (const int64_t value : ints) {
    items.push_back(kind == Kind::kType   ? absl::StrCat(static_cast<DType>(value))
                    : kind == Kind::kBool ? (value != 0 ? "true" : "false")
                                          : absl::StrCat(value));
  }
  for (const float value : floats) items.push_back(absl::StrCat(value));
  for (const std::string& value : strings)
    items.push_back(absl::StrCat("\"", absl::Utf8SafeCEscape(value), "\""));
  for (const PartialShape& shape : shapes) items.push_back(shape ? shape->ToString() : "?");
  for (const Value& value : tensors) items.push_back(absl::StrCat(value.dtype(), value.shape()));
  const std::string joined = absl::StrJoin(items, ",");
  return is_list || kind == Kind::kNone ? absl::StrCat("[", joined, "]") : joined;
}

bool operator==(const Attr& a, const Attr& b) {
  return a.kind == b.kind && a.is_list == b.is_list && a.ints == b.ints && a.floats == b.floats &&
         a.strings == b.strings && a.shapes == b.shapes && a.native == b.native &&
         std::ranges::equal(a.tensors, b.tensors, Identical);
}

Attrs::Attrs(std::initializer_list<Entry> entries) : Attrs(std::vector<Entry>(entries)) {}

Attrs::Attrs(std::vector<Entry> entries)
    : entries_(std::make_shared<std::vector<Entry>>(std::move(entries))) {}

const Attr* Attrs::Find(std::string_view name) const {
  for (const auto& [key, value] : entries()) {
    if (key == name) return &value;
  }
  return nullptr;
}

void Attrs::Set(std::string_view name, Attr value) {
  std::vector<Entry> changed;
  for (const Entry& entry : entries()) {
    if (entry.first != name) changed.push_back(entry);
  }
  changed.emplace_back(name, std::move(value));
  *this = Attrs(std::move(changed));
}

std::span<const Attrs::Entry> Attrs::entries() const {
  return entries_ == nullptr ? std::span<const Entry>() : *entries_;
}

bool operator==(const Attrs& a, const Attrs& b) {
  if (a.entries_ == b.entries_) return true;
  return a.entries().size() == b.entries().size() &&
         std::ranges::all_of(a.entries(), [&](const Attrs::Entry& entry) {
           const Attr* other = b.Find(entry.first);
           return other != nullptr && *other == entry.second;
         });
}

}  // namespace runnel::internal

#include "kernels/attr.h"

#include <algorithm>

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

Attr Attr::Opaque(std::shared_ptr<const void> value) {
  Attr attr;
  attr.kind = Kind::kOpaque;
  attr.opaque = std::move(value);
  return attr;
}

Attr::Attr(const Attr& other) = default;
Attr::Attr(Attr&& other) noexcept = default;
Attr& Attr::operator=(const Attr& other) = default;
Attr& Attr::operator=(Attr&& other) noexcept = default;
Attr::~Attr() = default;

bool operator==(const Attr& a, const Attr& b) {
  return a.kind == b.kind && a.is_list == b.is_list && a.ints == b.ints && a.floats == b.floats &&
         a.strings == b.strings && a.shapes == b.shapes && a.opaque == b.opaque &&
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

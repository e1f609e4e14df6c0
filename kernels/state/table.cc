#include "kernels/state/table.h"

#include <algorithm>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "kernels/call.h"

namespace runnel::internal {
namespace {

// Row `i` of `value`, seen as rows of `width` elements.
Value Row(const Value& value, int64_t i, int64_t width) {
  return Value::Borrow(value.dtype(), {width}, value.data() + i * width * SizeOf(value.dtype()));
}

void CopyRow(const Value& from, int64_t i, std::byte* to, int64_t row, int64_t width) {
  const size_t bytes = width * SizeOf(from.dtype());
  CopyElements(from.dtype(), from.data() + i * bytes, to + row * bytes, width);
}

int64_t IntegerAt(const Value& keys, int64_t i) { return Indices(keys.dtype(), keys.data())[i]; }

// Row `i` of `keys` as a string that no other row of that width has.
std::string VectorAt(const Value& keys, int64_t i, int64_t width) {
  const Value row = Row(keys, i, width);
  if (row.dtype() != DType::kString) return {row.data<char>(), row.bytes()};
  std::string bytes;
  for (const std::string& part : row.elements<std::string>())
    absl::StrAppend(&bytes, part.size(), ":", part);
  return bytes;
}

}  // namespace

absl::StatusOr<Table*> Table::Of(const Handle& handle) {
  auto* table = dynamic_cast<Table*>(handle.get());
  if (table == nullptr) return Invalid("the resource is not a lookup table");
  return table;
}

int64_t Table::size() const {
  const std::shared_lock lock(mutex_);
  return size_;
}

absl::Status Table::CheckMutable() const {
  if (options_.is_mutable) return absl::OkStatus();
  return Invalid("table \"", options_.name, "\" is not mutable");
}

absl::StatusOr<Shape> Table::ValuesShape(const Shape& keys) const {
  const int batch_rank = keys.rank() - key_shape_.rank();
  if (batch_rank < 0 || keys.Sub(batch_rank) != key_shape_) {
    return Invalid("table \"", options_.name, "\" has keys of shape ", key_shape_, ", which ", keys,
                   " does not end in");
  }
  return keys.Sub(0, batch_rank) + options_.value_shape;
}

absl::Status Table::CheckKeys(const Value& keys) const {
  if (keys.dtype() != options_.key_dtype) {
    return Invalid("table \"", options_.name, "\" has ", options_.key_dtype, " keys, not ",
                   keys.dtype());
  }
  return key_width_ == 1 ? absl::OkStatus() : ValuesShape(keys.shape()).status();
}

absl::Status Table::CheckNoMarker(const Value& keys) const {
  for (int64_t i = 0, count = options_.buckets ? CountOf(keys) : 0; i < count; ++i) {
    if (!options_.buckets->IsMarker(keys, i)) continue;
    return Invalid("key ", i, " is the empty_key or the deleted_key of table \"", options_.name,
                   "\"");
  }
  return absl::OkStatus();
}

absl::Status Table::CheckPairs(const Value& keys, const Value& values) const {
  RETURN_IF_ERROR(CheckKeys(keys));
  const Shape wanted = Shape{CountOf(keys)} + options_.value_shape;
  RETURN_IF_ERROR(CheckShape(options_.value_dtype, wanted));
  if (values.dtype() == options_.value_dtype && values.size() == wanted.size()) {
    return absl::OkStatus();
  }
  return Invalid("the values for table \"", options_.name, "\" must be ", options_.value_dtype,
                 wanted, " but are ", values.dtype(), values.shape());
}

int64_t Table::RowOf(const Value& keys, int64_t i) const {
  const auto find = [](const auto& rows, const auto& key) {
    const auto found = rows.find(key);
    return found == rows.end() ? kAbsent : found->second;
  };
  if (key_width_ > 1) return find(string_rows_, VectorAt(keys, i, key_width_));
  return keys.dtype() == DType::kString ? find(string_rows_, keys.data<std::string>()[i])
                                        : find(integer_rows_, IntegerAt(keys, i));
}

void Table::SetRow(const Value& keys, int64_t i, int64_t row) {
  const auto set = [row](auto& rows, const auto& key) {
    if (row == kAbsent) {
      rows.erase(key);
    } else {
      rows[key] = row;
    }
  };
  if (key_width_ > 1) return set(string_rows_, VectorAt(keys, i, key_width_));
  if (keys.dtype() == DType::kString) return set(string_rows_, keys.data<std::string>()[i]);
  set(integer_rows_, IntegerAt(keys, i));
}

absl::Status Table::Reserve(int64_t rows) {
  if (keys_.has_value() && rows <= CountOf(keys_)) return absl::OkStatus();
  rows = std::max(rows, 2 * size_);
  ASSIGN_OR_RETURN(Value keys, Value::Allocate(options_.key_dtype, {rows, key_width_}));
  ASSIGN_OR_RETURN(Value values,
                   Value::Allocate(options_.value_dtype, Shape{rows} + options_.value_shape));
  CopyElements(keys.dtype(), keys_.data(), keys.data(), size_ * key_width_);
  CopyElements(values.dtype(), values_.data(), values.data(), size_ * options_.value_shape.size());
  keys_ = std::move(keys);
  values_ = std::move(values);
  return absl::OkStatus();
}

// There is room for one more row.
absl::Status Table::Put(const Value& keys, const Value& values, int64_t i) {
  const int64_t width = options_.value_shape.size();
  int64_t row = RowOf(keys, i);
  if (row == kAbsent) {
    CopyRow(keys, i, keys_.data(), size_, key_width_);
    SetRow(keys, i, size_);
    row = size_++;
  } else if (!options_.is_mutable && !Identical(Row(values, i, width), Row(values_, row, width))) {
    return Failure(absl::StatusCode::kFailedPrecondition, "table \"", options_.name,
                   "\" is given different values for one key, at position ", i);
  }
  CopyRow(values, i, values_.data(), row, width);
  return absl::OkStatus();
}

void Table::Clear() {
  size_ = 0;
  string_rows_.clear();
  integer_rows_.clear();
}

absl::Status Table::Find(const Value& keys, const Value& defaults, std::byte* out) const {
  const int64_t width = options_.value_shape.size();
  const bool one_default = defaults.size() == width && defaults.dtype() == options_.value_dtype;
  RETURN_IF_ERROR(one_default ? CheckKeys(keys) : CheckPairs(keys, defaults));
  RETURN_IF_ERROR(CheckNoMarker(keys));
  const std::shared_lock lock(mutex_);
  if (!initialized_ && !options_.is_mutable) {
    return Failure(absl::StatusCode::kFailedPrecondition, "table \"", options_.name,
                   "\" is not initialized; run its initializer, often \"init_all_tables\", first");
  }
  for (int64_t i = 0, count = CountOf(keys); i < count; ++i) {
    if (const int64_t row = RowOf(keys, i); row != kAbsent) {
      CopyRow(values_, row, out, i, width);
    } else {
      CopyRow(defaults, one_default ? 0 : i, out, i, width);
    }
  }
  return absl::OkStatus();
}

absl::Status Table::Import(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(CheckPairs(keys, values));
  const std::lock_guard lock(mutex_);
  if (initialized_ && !options_.is_mutable) return absl::OkStatus();
  Clear();
  const int64_t count = CountOf(keys);
  const std::optional<BucketLayout>& buckets = options_.buckets;
  RETURN_IF_ERROR(Reserve(count));
  for (int64_t i = 0; i < count; ++i) {
    if (buckets && (buckets->IsMarker(keys, i) || buckets->IsShadowed(keys, i))) continue;
    RETURN_IF_ERROR(Put(keys, values, i));
  }
  initialized_ = true;
  return absl::OkStatus();
}

absl::Status Table::Insert(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckPairs(keys, values));
  RETURN_IF_ERROR(CheckNoMarker(keys));
  const int64_t count = CountOf(keys);
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Reserve(size_ + count));
  for (int64_t i = 0; i < count; ++i) RETURN_IF_ERROR(Put(keys, values, i));
  return absl::OkStatus();
}

absl::Status Table::Remove(const Value& keys) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckKeys(keys));
  RETURN_IF_ERROR(CheckNoMarker(keys));
  const std::lock_guard lock(mutex_);
  for (int64_t i = 0, count = CountOf(keys); i < count; ++i) {
    const int64_t row = RowOf(keys, i);
    if (row == kAbsent) continue;
    SetRow(keys, i, kAbsent);
    if (row == --size_) continue;
    CopyRow(keys_, size_, keys_.data(), row, key_width_);
    CopyRow(values_, size_, values_.data(), row, options_.value_shape.size());
    SetRow(keys_, row, row);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<Value, Value>> Table::Export(Allocator* allocator) const {
  const std::shared_lock lock(mutex_);
  Value keys = keys_.View(options_.key_dtype, Shape{size_} + key_shape_);
  Value values = values_.View(options_.value_dtype, Shape{size_} + options_.value_shape);
  if (options_.buckets) return options_.buckets->Spread(keys, values, allocator);
  ASSIGN_OR_RETURN(keys, keys.Copy(allocator));
  ASSIGN_OR_RETURN(values, values.Copy(allocator));
  return std::pair(std::move(keys), std::move(values));
}

}  // namespace runnel::internal

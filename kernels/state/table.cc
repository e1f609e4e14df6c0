#include "kernels/state/table.h"

#include <algorithm>
#include <mutex>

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

absl::Status Table::CheckKeys(const Value& keys) const {
  if (keys.dtype() == options_.key_dtype) return absl::OkStatus();
  return Invalid("table \"", options_.name, "\" has ", options_.key_dtype, " keys, not ",
                 keys.dtype());
}

absl::Status Table::CheckPairs(const Value& keys, const Value& values) const {
  RETURN_IF_ERROR(CheckKeys(keys));
  const Shape wanted = keys.shape() + options_.value_shape;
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
  if (keys.dtype() == DType::kString) return set(string_rows_, keys.data<std::string>()[i]);
  set(integer_rows_, IntegerAt(keys, i));
}

absl::Status Table::Reserve(int64_t rows) {
  if (keys_.has_value() && rows <= keys_.size()) return absl::OkStatus();
  rows = std::max(rows, 2 * size_);
  ASSIGN_OR_RETURN(Value keys, Value::Allocate(options_.key_dtype, {rows}));
  ASSIGN_OR_RETURN(Value values,
                   Value::Allocate(options_.value_dtype, Shape{rows} + options_.value_shape));
  CopyElements(keys.dtype(), keys_.data(), keys.data(), size_);
  CopyElements(values.dtype(), values_.data(), values.data(), size_ * options_.value_shape.size());
  keys_ = std::move(keys);
  values_ = std::move(values);
  return absl::OkStatus();
}

absl::Status Table::Add(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(Reserve(size_ + keys.size()));
  const int64_t width = options_.value_shape.size();
  for (int64_t i = 0; i < keys.size(); ++i) {
    const auto is_key = [&](const Value& key) {
      return Identical(Row(key, 0, 1), Row(keys, i, 1));
    };
    if (std::ranges::any_of(options_.reserved_keys, is_key)) continue;
    int64_t row = RowOf(keys, i);
    if (row == kAbsent) {
      CopyRow(keys, i, keys_.data(), size_, 1);
      SetRow(keys, i, size_);
      row = size_++;
    } else if (!options_.is_mutable &&
               !Identical(Row(values, i, width), Row(values_, row, width))) {
      return Failure(absl::StatusCode::kFailedPrecondition, "table \"", options_.name,
                     "\" is given different values for one key, at position ", i);
    }
    CopyRow(values, i, values_.data(), row, width);
  }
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
  const std::shared_lock lock(mutex_);
  if (!initialized_ && !options_.is_mutable) {
    return Failure(absl::StatusCode::kFailedPrecondition, "table \"", options_.name,
                   "\" is not initialized; run its initializer, often \"init_all_tables\", first");
  }
  for (int64_t i = 0; i < keys.size(); ++i) {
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
  RETURN_IF_ERROR(Add(keys, values));
  initialized_ = true;
  return absl::OkStatus();
}

absl::Status Table::Insert(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckPairs(keys, values));
  const std::lock_guard lock(mutex_);
  return Add(keys, values);
}

absl::Status Table::Remove(const Value& keys) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckKeys(keys));
  const std::lock_guard lock(mutex_);
  for (int64_t i = 0; i < keys.size(); ++i) {
    const int64_t row = RowOf(keys, i);
    if (row == kAbsent) continue;
    SetRow(keys, i, kAbsent);
    if (row == --size_) continue;
    CopyRow(keys_, size_, keys_.data(), row, 1);
    CopyRow(values_, size_, values_.data(), row, options_.value_shape.size());
    SetRow(keys_, row, row);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<Value, Value>> Table::Export(Allocator* allocator) const {
  const std::shared_lock lock(mutex_);
  ASSIGN_OR_RETURN(Value keys, keys_.View(options_.key_dtype, {size_}).Copy(allocator));
  ASSIGN_OR_RETURN(
      Value values,
      values_.View(options_.value_dtype, Shape{size_} + options_.value_shape).Copy(allocator));
  return std::pair(std::move(keys), std::move(values));
}

}  // namespace runnel::internal

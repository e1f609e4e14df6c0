#include "kernels/state/table.h"

#include <mutex>
#include <shared_mutex>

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

}  // namespace

Table::Table(Options options, Allocator& allocator)
    : options_(std::move(options)),
      key_shape_(options_.buckets ? options_.buckets->key_shape() : Shape()),
      key_width_(key_shape_.size()),
      allocator_(allocator.shared_from_this()),
      rows_(NoRows()) {}

std::unique_ptr<TableRows> Table::NoRows() const {
  return std::make_unique<TableRows>(
      TableRows::Column{options_.key_dtype, key_width_},
      TableRows::Column{options_.value_dtype, options_.value_shape.size()}, allocator_);
}

absl::StatusOr<Table*> Table::Of(const Handle& handle) {
  auto* table = dynamic_cast<Table*>(handle.get());
  if (table == nullptr) return Invalid("the resource is not a lookup table");
  return table;
}

int64_t Table::size() const {
  const std::shared_lock lock(mutex_);
  return rows_->size();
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
    if (const int64_t row = rows_->Find(keys, i); row != TableRows::kAbsent) {
      CopyRow(rows_->values(), row, out, i, width);
    } else {
      CopyRow(defaults, one_default ? 0 : i, out, i, width);
    }
  }
  return absl::OkStatus();
}

absl::Status Table::Import(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(CheckPairs(keys, values));
  const auto settled = [this] { return initialized_ && !options_.is_mutable; };
  if (const std::shared_lock lock(mutex_); settled()) return absl::OkStatus();

  // Readers go on with the old rows meanwhile.
  std::unique_ptr<TableRows> rows = NoRows();
  RETURN_IF_ERROR(rows->Reserve(keys, values));
  const std::optional<BucketLayout>& buckets = options_.buckets;
  const int64_t width = options_.value_shape.size();
  for (int64_t i = 0, count = CountOf(keys); i < count; ++i) {
    if (buckets && (buckets->IsMarker(keys, i) || buckets->IsShadowed(keys, i))) continue;
    const int64_t row = options_.is_mutable ? TableRows::kAbsent : rows->Find(keys, i);
    if (row != TableRows::kAbsent &&
        !Identical(Row(values, i, width), Row(rows->values(), row, width))) {
      return Failure(absl::StatusCode::kFailedPrecondition, "table \"", options_.name,
                     "\" is given different values for one key, at position ", i);
    }
    rows->Put(keys, values, i);
  }
  rows->Shrink();
  const std::lock_guard lock(mutex_);
  if (!settled()) rows_.swap(rows);
  initialized_ = true;
  return absl::OkStatus();
}

absl::Status Table::Insert(const Value& keys, const Value& values) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckPairs(keys, values));
  RETURN_IF_ERROR(CheckNoMarker(keys));
  const std::lock_guard lock(mutex_);
  absl::Status room = rows_->Reserve(keys, values);
  for (int64_t i = 0, count = CountOf(keys); room.ok() && i < count; ++i)
    rows_->Put(keys, values, i);
  rows_->Shrink();
  return room;
}

absl::Status Table::Remove(const Value& keys) {
  RETURN_IF_ERROR(CheckMutable());
  RETURN_IF_ERROR(CheckKeys(keys));
  RETURN_IF_ERROR(CheckNoMarker(keys));
  const std::lock_guard lock(mutex_);
  for (int64_t i = 0, count = CountOf(keys); i < count; ++i) rows_->Erase(keys, i);
  rows_->Shrink();
  return absl::OkStatus();
}

absl::StatusOr<std::pair<Value, Value>> Table::Export(Allocator* allocator) const {
  const std::shared_lock lock(mutex_);
  const Shape count{rows_->size()};
  Value keys = rows_->keys().View(options_.key_dtype, count + key_shape_);
  Value values = rows_->values().View(options_.value_dtype, count + options_.value_shape);
  if (options_.buckets) return options_.buckets->Spread(keys, values, allocator);
  ASSIGN_OR_RETURN(keys, keys.Copy(allocator));
  ASSIGN_OR_RETURN(values, values.Copy(allocator));
  return std::pair(std::move(keys), std::move(values));
}

}  // namespace runnel::internal

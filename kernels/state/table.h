#ifndef RUNNEL_KERNELS_STATE_TABLE_H_
#define RUNNEL_KERNELS_STATE_TABLE_H_

#include <cstdint>
#include <optional>
#include <shared_mutex>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/value.h"
#include "kernels/state/bucket_layout.h"

namespace runnel::internal {

// A lookup table from strings or integers, or vectors of them, to tensors of one shape. Methods
// that take keys and values check their types and shapes. Thread-safe.
class Table final : public Object {
 public:
  struct Options {
    std::string name;
    DType key_dtype = DType::kInvalid;
    DType value_dtype = DType::kInvalid;
    Shape value_shape = {};
    bool is_mutable = false;
    // For a DenseHashTable. It gives the shape of a key, which is otherwise a scalar.
    std::optional<BucketLayout> buckets = std::nullopt;
  };

  explicit Table(Options options)
      : options_(std::move(options)),
        key_shape_(options_.buckets ? options_.buckets->key_shape() : Shape()),
        key_width_(key_shape_.size()) {}

  static absl::StatusOr<Table*> Of(const Handle& handle);

  const Options& options() const { return options_; }
  int64_t size() const;

  // The shape of the values for a tensor of keys.
  absl::StatusOr<Shape> ValuesShape(const Shape& keys) const;

  // Writes each key's value to `out`. `defaults` is one value, or one for each key.
  absl::Status Find(const Value& keys, const Value& defaults, std::byte* out) const;

  // Replaces the content. A table that is not mutable keeps its first. One with buckets takes
  // those, or a plain list of its entries.
  absl::Status Import(const Value& keys, const Value& values);

  // For mutable tables.
  absl::Status Insert(const Value& keys, const Value& values);
  absl::Status Remove(const Value& keys);

  // All keys, and their values: as buckets if the table has them.
  absl::StatusOr<std::pair<Value, Value>> Export(Allocator* allocator) const;

 private:
  static constexpr int64_t kAbsent = -1;

  absl::Status CheckMutable() const;
  absl::Status CheckKeys(const Value& keys) const;
  absl::Status CheckPairs(const Value& keys, const Value& values) const;
  absl::Status CheckNoMarker(const Value& keys) const;

  int64_t CountOf(const Value& keys) const { return keys.size() / key_width_; }

  // These need the lock.
  int64_t RowOf(const Value& keys, int64_t i) const;
  void SetRow(const Value& keys, int64_t i, int64_t row);
  absl::Status Reserve(int64_t rows);
  absl::Status Put(const Value& keys, const Value& values, int64_t i);
  void Clear();

  const Options options_;
  const Shape key_shape_;
  const int64_t key_width_;
  mutable std::shared_mutex mutex_;
  bool initialized_ = false;
  int64_t size_ = 0;
  Value keys_;  // The first `size_` rows of both are in use.
  Value values_;
  absl::flat_hash_map<std::string, int64_t> string_rows_;  // Also for vectors, as their bytes.
  absl::flat_hash_map<int64_t, int64_t> integer_rows_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_TABLE_H_

#ifndef RUNNEL_KERNELS_STATE_TABLE_H_
#define RUNNEL_KERNELS_STATE_TABLE_H_

#include <cstdint>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/value.h"

namespace runnel::internal {

// A lookup table from strings or integers to tensors of one shape. Methods that take keys and
// values check their types and shapes. Thread-safe.
class Table final : public Object {
 public:
  struct Options {
    std::string name;
    DType key_dtype = DType::kInvalid;
    DType value_dtype = DType::kInvalid;
    Shape value_shape = {};
    bool is_mutable = false;
    // Keys that mark the unused buckets in the checkpoint of an open-addressed table.
    std::vector<Value> reserved_keys = {};
  };

  explicit Table(Options options) : options_(std::move(options)) {}

  static absl::StatusOr<Table*> Of(const Handle& handle);

  const Options& options() const { return options_; }
  int64_t size() const;

  // Writes each key's value to `out`. `defaults` is one value, or one for each key.
  absl::Status Find(const Value& keys, const Value& defaults, std::byte* out) const;

  // Replaces the content. A table that is not mutable keeps its first.
  absl::Status Import(const Value& keys, const Value& values);

  // For mutable tables.
  absl::Status Insert(const Value& keys, const Value& values);
  absl::Status Remove(const Value& keys);

  // All keys, and their values.
  absl::StatusOr<std::pair<Value, Value>> Export(Allocator* allocator) const;

 private:
  static constexpr int64_t kAbsent = -1;

  absl::Status CheckMutable() const;
  absl::Status CheckKeys(const Value& keys) const;
  absl::Status CheckPairs(const Value& keys, const Value& values) const;

  // These need the lock.
  int64_t RowOf(const Value& keys, int64_t i) const;
  void SetRow(const Value& keys, int64_t i, int64_t row);
  absl::Status Reserve(int64_t rows);
  absl::Status Add(const Value& keys, const Value& values);
  void Clear();

  const Options options_;
  mutable std::shared_mutex mutex_;
  bool initialized_ = false;
  int64_t size_ = 0;
  Value keys_;  // The first `size_` rows of both are in use.
  Value values_;
  absl::flat_hash_map<std::string, int64_t> string_rows_;
  absl::flat_hash_map<int64_t, int64_t> integer_rows_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_TABLE_H_

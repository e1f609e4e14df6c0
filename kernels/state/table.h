#ifndef RUNNEL_KERNELS_STATE_TABLE_H_
#define RUNNEL_KERNELS_STATE_TABLE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/fair_shared_mutex.h"
#include "core/value.h"
#include "kernels/state/bucket_layout.h"
#include "kernels/state/table_rows.h"

namespace runnel::internal {

// A lookup table from strings or integers, or vectors of them, to tensors of one shape. Methods
// that take keys and values check their types and shapes, and one that fails changes nothing.
// Thread-safe.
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

  Table(Options options, Allocator& allocator);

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
  absl::Status CheckMutable() const;
  absl::Status CheckKeys(const Value& keys) const;
  absl::Status CheckPairs(const Value& keys, const Value& values) const;
  absl::Status CheckNoMarker(const Value& keys) const;

  int64_t CountOf(const Value& keys) const { return keys.size() / key_width_; }
  std::unique_ptr<TableRows> NoRows() const;

  const Options options_;
  const Shape key_shape_;
  const int64_t key_width_;
  const std::shared_ptr<Allocator> allocator_;

  mutable FairSharedMutex mutex_;  // Guards the rest.
  bool initialized_ = false;
  std::unique_ptr<TableRows> rows_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_TABLE_H_

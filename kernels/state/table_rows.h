#ifndef RUNNEL_KERNELS_STATE_TABLE_ROWS_H_
#define RUNNEL_KERNELS_STATE_TABLE_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/value.h"

namespace runnel::internal {

// The content of a lookup table: rows of keys and of values, with no gaps, and a hash index into
// them. All of it comes from the allocator or is charged to it, which a standard container could
// not refuse cleanly.
//
// Entry `i` of any `keys` or `values` here is its `i`th run of as many elements as a row has. Their
// types have been checked. Only const methods may run at once.
class TableRows {
 public:
  static constexpr int64_t kAbsent = -1;

  struct Column {
    DType dtype;
    int64_t width;  // In elements.
  };

  TableRows(Column key, Column value, std::shared_ptr<Allocator> allocator);
  ~TableRows();
  TableRows(const TableRows&) = delete;
  TableRows& operator=(const TableRows&) = delete;

  int64_t size() const { return size_; }

  // Each begins with size() rows.
  const Value& keys() const { return keys_; }
  const Value& values() const { return values_; }

  int64_t Find(const Value& keys, int64_t i) const;

  // Makes room to Put() all of these, or changes no row and fails.
  absl::Status Reserve(const Value& keys, const Value& values);
  void Put(const Value& keys, const Value& values, int64_t i);

  // The last row takes its place.
  void Erase(const Value& keys, int64_t i);

  // Gives back the room that is left over, if that is much.
  void Shrink();

 private:
  // Of the index, which has two for each row that there is room for, and probes linearly.
  struct Slot {
    uint32_t hash;
    uint32_t row_after;  // 0 in a slot that is free.
  };

  uint32_t Hash(const Value& keys, int64_t i) const;
  int64_t Home(uint32_t hash) const { return hash * static_cast<uint64_t>(2 * capacity_) >> 32; }
  int64_t Next(int64_t slot) const { return slot + 1 < 2 * capacity_ ? slot + 1 : 0; }

  // The slot that has the key, or the free one where it belongs. There is some capacity.
  Slot& Probe(const Value& keys, int64_t i, uint32_t hash) const;
  void Vacate(Slot& slot);
  absl::Status Resize(int64_t capacity);
  absl::Status ChargeFor(int64_t characters);

  const Column key_;
  const Column value_;
  const std::shared_ptr<Allocator> allocator_;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
  Value keys_;
  Value values_;
  Value slots_;
  int64_t characters_ = 0;  // Of the rows' strings, which are on the heap.
  int64_t charged_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_TABLE_ROWS_H_

#include "kernels/state/table_rows.h"

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/types/span.h"

namespace runnel::internal {
namespace {

using Column = TableRows::Column;

constexpr int64_t kMaxRows = std::numeric_limits<int32_t>::max();

// None unless the column holds strings.
std::span<std::string> Strings(Column column, const Value& rows, int64_t i) {
  if (column.dtype != DType::kString) return {};
  return {rows.data<std::string>() + i * column.width, static_cast<size_t>(column.width)};
}

std::span<char> Bytes(Column column, const Value& rows, int64_t i) {
  const size_t bytes = column.width * SizeOf(column.dtype);
  return {rows.data<char>() + i * bytes, bytes};
}

int64_t Characters(Column column, const Value& rows, int64_t i) {
  int64_t characters = 0;
  for (const std::string& text : Strings(column, rows, i)) characters += std::ssize(text);
  return characters;
}

bool Equal(Column column, const Value& a, int64_t i, const Value& b, int64_t j) {
  if (column.dtype == DType::kString)
    return std::ranges::equal(Strings(column, a, i), Strings(column, b, j));
  const std::span<char> bytes = Bytes(column, a, i);
  return std::equal(bytes.begin(), bytes.end(), Bytes(column, b, j).begin());
}

// Frees the characters of row `i`, which assigning to it would keep, and returns their number.
int64_t Clear(Column column, const Value& rows, int64_t i) {
  const int64_t characters = Characters(column, rows, i);
  for (std::string& text : Strings(column, rows, i)) std::string().swap(text);
  return characters;
}

void Copy(Column column, const Value& from, int64_t i, const Value& to, int64_t j) {
  CopyElements(column.dtype, Bytes(column, from, i).data(), Bytes(column, to, j).data(),
               column.width);
}

// Row `j` is clear, and row `i` will be.
void Move(Column column, const Value& from, int64_t i, const Value& to, int64_t j) {
  if (column.dtype != DType::kString) return Copy(column, from, i, to, j);
  std::ranges::swap_ranges(Strings(column, from, i), Strings(column, to, j));
}

}  // namespace

TableRows::TableRows(Column key, Column value, std::shared_ptr<Allocator> allocator)
    : key_(key), value_(value), allocator_(std::move(allocator)) {}

TableRows::~TableRows() { ChargeFor(0).IgnoreError(); }

uint32_t TableRows::Hash(const Value& keys, int64_t i) const {
  const std::span<char> bytes = Bytes(key_, keys, i);
  return key_.dtype == DType::kString ? absl::HashOf(absl::MakeConstSpan(Strings(key_, keys, i)))
                                      : absl::HashOf(std::string_view(bytes.data(), bytes.size()));
}

TableRows::Slot& TableRows::Probe(const Value& keys, int64_t i, uint32_t hash) const {
  for (int64_t at = Home(hash);; at = Next(at)) {
    Slot& slot = slots_.data<Slot>()[at];
    if (slot.row_after == 0) return slot;
    if (slot.hash == hash && Equal(key_, keys, i, keys_, slot.row_after - 1)) return slot;
  }
}

int64_t TableRows::Find(const Value& keys, int64_t i) const {
  static_assert(kAbsent == -1);
  return size_ == 0 ? kAbsent : int64_t{Probe(keys, i, Hash(keys, i)).row_after} - 1;
}

absl::Status TableRows::Reserve(const Value& keys, const Value& values) {
  int64_t rows = size_;
  int64_t characters = characters_;
  for (int64_t i = 0, count = keys.size() / key_.width; i < count; ++i) {
    const int64_t row = Find(keys, i);
    const int64_t added = Characters(value_, values, i);
    rows += row == kAbsent ? 1 : 0;
    characters += row == kAbsent ? added + Characters(key_, keys, i)
                                 : std::max<int64_t>(0, added - Characters(value_, values_, row));
  }
  if (rows > kMaxRows) return PastLimit("a table can have at most ", kMaxRows, " rows");
  if (rows > capacity_) RETURN_IF_ERROR(Resize(std::clamp(2 * size_, rows, kMaxRows)));
  return ChargeFor(characters);
}

void TableRows::Put(const Value& keys, const Value& values, int64_t i) {
  const uint32_t hash = Hash(keys, i);
  Slot& slot = Probe(keys, i, hash);
  if (slot.row_after == 0) {
    Copy(key_, keys, i, keys_, size_);
    characters_ += Characters(key_, keys, i);
    slot = {hash, static_cast<uint32_t>(++size_)};
  }
  characters_ -= Clear(value_, values_, slot.row_after - 1);
  Copy(value_, values, i, values_, slot.row_after - 1);
  characters_ += Characters(value_, values, i);
}

void TableRows::Erase(const Value& keys, int64_t i) {
  if (size_ == 0) return;
  Slot& slot = Probe(keys, i, Hash(keys, i));
  const uint32_t row_after = slot.row_after;
  if (row_after == 0) return;
  Vacate(slot);
  const int64_t row = row_after - 1;
  characters_ -= Clear(key_, keys_, row) + Clear(value_, values_, row);
  if (row == --size_) return;
  Probe(keys_, size_, Hash(keys_, size_)).row_after = row_after;
  Move(key_, keys_, size_, keys_, row);
  Move(value_, values_, size_, values_, row);
}

// The slots after it move back, as far as a probe from their homes still reaches them.
void TableRows::Vacate(Slot& slot) {
  Slot* const slots = slots_.data<Slot>();
  int64_t hole = &slot - slots;
  for (int64_t at = Next(hole); slots[at].row_after != 0; at = Next(at)) {
    const auto behind = [&](int64_t other) {
      return at - other + (other > at ? 2 * capacity_ : 0);
    };
    if (behind(Home(slots[at].hash)) >= behind(hole)) slots[std::exchange(hole, at)] = slots[at];
  }
  slots[hole] = {};
}

void TableRows::Shrink() {
  ChargeFor(characters_).IgnoreError();
  // With no room for the smaller copy, the table stays as it is.
  if (4 * size_ < capacity_) Resize(2 * size_).IgnoreError();
}

absl::Status TableRows::Resize(int64_t capacity) {
  static_assert(sizeof(Slot) == sizeof(uint64_t));
  Allocator* const allocator = allocator_.get();
  ASSIGN_OR_RETURN(Value keys, Value::Allocate(key_.dtype, {capacity, key_.width}, allocator));
  ASSIGN_OR_RETURN(Value values,
                   Value::Allocate(value_.dtype, {capacity, value_.width}, allocator));
  ASSIGN_OR_RETURN(Value slots, Value::Zeros(DType::kUint64, {2 * capacity}, allocator));
  Move({key_.dtype, size_ * key_.width}, keys_, 0, keys, 0);
  Move({value_.dtype, size_ * value_.width}, values_, 0, values, 0);
  keys_ = std::move(keys);
  values_ = std::move(values);
  swap(slots_, slots);
  const int64_t old_slots = 2 * std::exchange(capacity_, capacity);
  for (const Slot& slot : std::span(slots.data<Slot>(), old_slots)) {
    if (slot.row_after != 0) Probe(keys_, slot.row_after - 1, slot.hash) = slot;
  }
  return absl::OkStatus();
}

absl::Status TableRows::ChargeFor(int64_t characters) {
  if (characters != charged_) RETURN_IF_ERROR(allocator_->Charge(characters - charged_));
  charged_ = characters;
  return absl::OkStatus();
}

}  // namespace runnel::internal

// Tensors as sets.

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "kernels/engine/index_output.h"
#include "kernels/engine/rows.h"
#include "kernels/math/order_key.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Numbers the distinct elements that it is shown, from 0 in order of appearance. Each NaN is
// distinct. Strings must outlive it.
class Numbering {
 public:
  explicit Numbering(DType dtype) : dtype_(dtype) {}

  uint64_t size() const { return size_; }

  std::vector<uint64_t> Number(const std::byte* elements, int64_t count) {
    std::vector<uint64_t> numbers(count);
    if (dtype_ == DType::kString) {
      const auto* const strings = reinterpret_cast<const std::string*>(elements);
      for (int64_t i = 0; i < count; ++i) numbers[i] = Find(by_string_, strings[i]);
      return numbers;
    }
    OrderKeys(dtype_, elements, count, numbers.data());
    const bool has_nan = dtype_ != DType::kInt64 && dtype_ != DType::kUint64;
    for (uint64_t& key : numbers) key = has_nan && key == kNanKey ? size_++ : Find(by_key_, key);
    return numbers;
  }

 private:
  uint64_t Find(auto& map, const auto& key) {
    const auto [entry, added] = map.try_emplace(key, size_);
    if (added) ++size_;
    return entry->second;
  }

  DType dtype_;
  uint64_t size_ = 0;
  absl::flat_hash_map<uint64_t, uint64_t> by_key_;
  absl::flat_hash_map<std::string_view, uint64_t> by_string_;
};

// Numbers the slices along `axis` as Numbering does elements.
std::vector<uint64_t> NumberSlices(const Value& x, int axis) {
  std::vector<uint64_t> elements = Numbering(x.dtype()).Number(x.data(), x.size());
  const Shape& shape = x.shape();
  const int64_t length = shape[axis];
  if (x.size() == length) return elements;
  std::vector<uint64_t> numbers(length);
  if (x.size() == 0) return numbers;

  const int64_t inner = shape.size(axis + 1, shape.rank());
  absl::flat_hash_map<std::vector<uint64_t>, uint64_t> seen;
  for (int64_t i = 0; i < length; ++i) {
    std::vector<uint64_t> slice;
    for (int64_t at = i * inner; at < x.size(); at += length * inner) {
      slice.insert(slice.end(), elements.begin() + at, elements.begin() + at + inner);
    }
    numbers[i] = seen.try_emplace(std::move(slice), seen.size()).first->second;
  }
  return numbers;
}

// Makes output 0 the slices of `x` at `picks` along `axis`.
absl::Status EmitSlices(const Call& call, const Value& x, int axis,
                        std::span<const int64_t> picks) {
  Shape shape = x.shape();
  const int64_t length = std::exchange(shape[axis], std::ssize(picks));
  ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(0, shape));
  if (shape.size() == 0) return absl::OkStatus();
  const Rows rows(x.dtype(), shape.size(axis + 1, shape.rank()));
  for (int64_t o = 0, outer = shape.size(0, axis), next = 0; o < outer; ++o) {
    for (const int64_t pick : picks) rows.Copy(x.data(), o * length + pick, out, next++);
  }
  return absl::OkStatus();
}

absl::Status EmitIndices(const Call& call, int output, DType dtype,
                         std::span<const int64_t> values) {
  ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(output, {std::ssize(values)}));
  for (int64_t i = 0; i < std::ssize(values); ++i) IndexOutput(dtype, out).Set(i, values[i]);
  return absl::OkStatus();
}

absl::StatusOr<Kernel> Unique(OpBuilder& op) {
  int axis = 0;
  if (op.input_count() == 2) RETURN_IF_ERROR(op.ExpectRank(1, "axis", 1));
  if (op.input_count() == 2 && op.shape(1).size() != 0) {
    ASSIGN_OR_RETURN(const int64_t given, op.IntOf(1));
    ASSIGN_OR_RETURN(axis, CanonicalAxis(given, op.shape(0).rank()));
  } else {
    RETURN_IF_ERROR(op.ExpectRank(0, "x", 1));
  }
  const bool with_counts = op.output_count() == 3;
  op.Dynamic(0);
  op.Output(1, {op.shape(0)[axis]});
  if (with_counts) op.Dynamic(2);
  return [=, index_type = op.output_dtype(1)](const Call& call) {
    const Value x = call.Input(0);
    const std::vector<uint64_t> numbers = NumberSlices(x, axis);
    std::vector<int64_t> firsts;
    std::vector<int64_t> counts;
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (numbers[i] == firsts.size()) {
        firsts.push_back(i);
        counts.push_back(0);
      }
      ++counts[numbers[i]];
      IndexOutput(index_type, call.out(1)).Set(i, static_cast<int64_t>(numbers[i]));
    }
    if (with_counts) RETURN_IF_ERROR(EmitIndices(call, 2, index_type, counts));
    return EmitSlices(call, x, axis, firsts);
  };
}

absl::StatusOr<Kernel> ListDiff(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "x", 1));
  RETURN_IF_ERROR(op.ExpectRank(1, "y", 1));
  op.Dynamic(0);
  op.Dynamic(1);
  return [y_size = op.shape(1)[0], index_type = op.output_dtype(1)](const Call& call) {
    const Value x = call.Input(0);
    Numbering numbering(x.dtype());
    numbering.Number(call.in(1), y_size);
    const uint64_t in_y = numbering.size();
    const std::vector<uint64_t> numbers = numbering.Number(x.data(), x.size());
    std::vector<int64_t> kept;
    for (int64_t i = 0; i < x.size(); ++i) {
      if (numbers[i] >= in_y) kept.push_back(i);
    }
    RETURN_IF_ERROR(EmitIndices(call, 1, index_type, kept));
    return EmitSlices(call, x, 0, kept);
  };
}

constexpr OpDef kOps[] = {
    {"Unique", "x: T -> y: T, idx: out_idx; T: real|bool|string, out_idx: index = int32", Unique},
    {"UniqueV2",
     "x: T, axis: index -> y: T, idx: out_idx; T: real|bool|string, out_idx: index = int32",
     Unique},
    {"UniqueWithCounts",
     "x: T -> y: T, idx: out_idx, count: out_idx; T: real|bool|string, out_idx: index = int32",
     Unique},
    {"UniqueWithCountsV2",
     "x: T, axis: index -> y: T, idx: out_idx, count: out_idx; T: real|bool|string, "
     "out_idx: index = int32",
     Unique},
    {"ListDiff", "x: T, y: T -> out: T, idx: out_idx; T: real|string, out_idx: index = int32",
     ListDiff},
};

}  // namespace

OpTable UniqueOps() { return kOps; }

}  // namespace runnel::internal

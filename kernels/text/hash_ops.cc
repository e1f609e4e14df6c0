// Hashing strings into buckets, and crossing features.

#include <algorithm>
#include <limits>
#include <vector>

#include "kernels/text/each_string.h"
#include "kernels/text/hashes.h"

namespace runnel::internal {
namespace {

template <class Hash>
absl::StatusOr<Kernel> ToBuckets(OpBuilder& op, const Hash& hash) {
  const int64_t buckets = op.Int("num_buckets");
  if (buckets < 1) return Invalid("num_buckets is ", buckets, " but must be positive");
  return EachString(
      op, [=](std::string_view text) { return static_cast<int64_t>(hash(text) % buckets); });
}

absl::StatusOr<Kernel> HashBucket(OpBuilder& op) {
  return ToBuckets(op, [](std::string_view text) { return MurmurHash64(text); });
}

absl::StatusOr<Kernel> HashBucketFast(OpBuilder& op) { return ToBuckets(op, &Fingerprint64); }

absl::StatusOr<Kernel> HashBucketStrong(OpBuilder& op) {
  const std::vector<int64_t>& key = op.Ints("key");
  if (key.size() != 2) return Invalid("key must have 2 integers but has ", key.size());
  return ToBuckets(op, [key](std::string_view text) { return SipHash(text, key[0], key[1]); });
}

// One feature of a batch: strings or int64, of which row r has those from `starts[r]` on.
struct Column {
  Value values;
  bool dense = false;
  Value room = {};
  std::span<int64_t> starts = {};

  bool strings() const { return values.dtype() == DType::kString; }
  int64_t count(int64_t row) const { return starts[row + 1] - starts[row]; }
};

// The inputs of a cross are the indices of `sparse` columns, their values, their shapes, and then
// `dense` columns.
struct CrossInputs {
  static absl::StatusOr<CrossInputs> Check(OpBuilder& op) {
    const CrossInputs inputs{static_cast<int>(op.Int("N")),
                             static_cast<int>(op.Ints("dense_types").size())};
    const int sparse = inputs.sparse;
    if (std::ssize(op.Ints("sparse_types")) != sparse || sparse + inputs.dense == 0) {
      return Invalid("there must be a column, and as many sparse values as sparse indices");
    }
    for (int i = 0; i < sparse + inputs.dense; ++i) {
      const int values = i < sparse ? sparse + i : 2 * sparse + i;
      RETURN_IF_ERROR(op.ExpectRank(values, "a column", i < sparse ? 1 : 2));
      if (op.dtype(values) != DType::kString && op.dtype(values) != DType::kInt64) {
        return Invalid("a column is ", op.dtype(values), " but must be string or int64");
      }
      if (i < sparse &&
          (op.shape(i) != op.shape(values) + Shape{2} || op.shape(values + sparse) != Shape{2})) {
        return Invalid("sparse column ", i, " is not a matrix with an index for each value");
      }
    }
    for (int i = 0; i < 3; ++i) op.Dynamic(i);
    return inputs;
  }

  absl::StatusOr<std::vector<Column>> Columns(const Call& call) const {
    const auto rows_of = [&](int i) {
      return i < sparse ? *call.in<int64_t>(2 * sparse + i) : call.shape(2 * sparse + i)[0];
    };
    const int64_t rows = rows_of(0);
    RETURN_IF_ERROR(CheckShape(DType::kInt64, {rows}));
    std::vector<Column> columns;
    for (int i = 0; i < sparse + dense; ++i) {
      if (rows_of(i) != rows)
        return Invalid("the columns have ", rows, " and ", rows_of(i), " rows");
      Column& column = columns.emplace_back(
          Column{call.Input(i < sparse ? sparse + i : 2 * sparse + i), i >= sparse});
      // The data alone says how many rows there are, so they count against the memory limit.
      ASSIGN_OR_RETURN(column.room, Value::Allocate(DType::kInt64, {rows + 1}, call.allocator()));
      column.starts = column.room.elements<int64_t>();
      int64_t next = 0;
      for (int64_t row = 0; row < rows; ++row) {
        column.starts[row] = next;
        if (column.dense) next += column.values.shape()[1];
        while (!column.dense && next < column.values.size() && call.in<int64_t>(i)[2 * next] == row)
          ++next;
      }
      column.starts[rows] = next;
    }
    return columns;
  }

  int sparse;
  int dense;
};

// Writes to `out` the cross of one value from each column, which are at `picks`.
using Crosser =
    absl::FunctionRef<void(std::span<const Column>, std::span<const int64_t> picks, void* out)>;

absl::Status Cross(const Call& call, CrossInputs inputs, DType dtype, Crosser cross) {
  ASSIGN_OR_RETURN(const std::vector<Column> columns, inputs.Columns(call));
  const int64_t rows = std::ssize(columns[0].starts) - 1;
  std::vector<int64_t> counts(rows, 1);
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    bool overflow = false;
    for (const Column& column : columns)
      overflow |= __builtin_mul_overflow(counts[row], column.count(row), &counts[row]);
    if (overflow || __builtin_add_overflow(total, counts[row], &total))
      return PastLimit("the cross is too large");
  }
  ASSIGN_OR_RETURN(int64_t* indices, call.Allocate<int64_t>(0, {total, 2}));
  ASSIGN_OR_RETURN(std::byte * out, call.Allocate(1, {total}));
  call.Set(2, Value::Of<int64_t>({2}, Dims{rows, rows > 0 ? std::ranges::max(counts) : 0}));
  std::vector<int64_t> picks(columns.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < counts[row]; ++k, out += SizeOf(dtype)) {
      for (int64_t i = std::ssize(columns) - 1, rest = k; i >= 0; rest /= columns[i--].count(row)) {
        picks[i] = columns[i].starts[row] + rest % columns[i].count(row);
      }
      cross(columns, picks, out);
      *indices++ = row;
      *indices++ = k;
    }
  }
  return absl::OkStatus();
}

absl::Status CrossToStrings(const Call& call, CrossInputs inputs, std::string_view separator) {
  return Cross(call, inputs, DType::kString, [&](auto columns, auto picks, void* out) {
    auto* text = static_cast<std::string*>(out);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Value& values = columns[i].values;
      if (i > 0) *text += separator;
      *text += columns[i].strings() ? values.data<std::string>()[picks[i]]
                                    : absl::StrCat(values.data<int64_t>()[picks[i]]);
    }
  });
}

// Joins `seed`, if any, and what `hash` makes of each column's value.
absl::Status CrossToBuckets(const Call& call, CrossInputs inputs, std::optional<uint64_t> seed,
                            int64_t buckets,
                            absl::FunctionRef<uint64_t(const Column&, int64_t)> hash) {
  if (buckets <= 0) buckets = std::numeric_limits<int64_t>::max();
  return Cross(call, inputs, DType::kInt64, [&](auto columns, auto picks, void* out) {
    std::optional<uint64_t> joined = seed;
    for (size_t i = 0; i < columns.size(); ++i) {
      const uint64_t next = hash(columns[i], picks[i]);
      joined = joined ? JoinFingerprints(*joined, next) : next;
    }
    *static_cast<int64_t*>(out) = static_cast<int64_t>(*joined % buckets);
  });
}

uint64_t PlainHash(const Column& column, int64_t i) {
  return column.strings() ? Fingerprint64(column.values.data<std::string>()[i])
                          : column.values.data<uint64_t>()[i];
}

absl::StatusOr<Kernel> SparseCross(OpBuilder& op) {
  ASSIGN_OR_RETURN(const CrossInputs inputs, CrossInputs::Check(op));
  if (op.output_dtype(1) == DType::kString) {
    return [inputs](const Call& call) { return CrossToStrings(call, inputs, "_X_"); };
  }
  return [inputs, seed = op.Int("hash_key"), buckets = op.Int("num_buckets")](const Call& call) {
    return CrossToBuckets(call, inputs, seed, buckets, PlainHash);
  };
}

absl::StatusOr<Kernel> SparseCrossV2(OpBuilder& op) {
  ASSIGN_OR_RETURN(const CrossInputs inputs, CrossInputs::Check(op));
  const int separator = op.input_count() - 1;
  RETURN_IF_ERROR(op.ExpectRank(separator, "sep", 0));
  return [=](const Call& call) {
    return CrossToStrings(call, inputs, *call.in<std::string>(separator));
  };
}

absl::StatusOr<Kernel> SparseCrossHashed(OpBuilder& op) {
  ASSIGN_OR_RETURN(const CrossInputs inputs, CrossInputs::Check(op));
  const int first = op.input_count() - 3;
  RETURN_IF_ERROR(op.ExpectRank(first, "num_buckets", 0));
  RETURN_IF_ERROR(op.ExpectRank(first + 1, "strong_hash", 0));
  if (op.shape(first + 2) != Shape{2})
    return Invalid("salt must be [2] but is ", op.shape(first + 2));
  return [=](const Call& call) {
    const bool strong = *call.in<bool>(first + 1);
    const uint64_t* salt = call.in<uint64_t>(first + 2);
    return CrossToBuckets(
        call, inputs, std::nullopt, *call.in<int64_t>(first), [&](const Column& column, int64_t i) {
          if (column.dense && !strong) return PlainHash(column, i);
          // TensorFlow hashes only the lower half of an integer.
          const std::string_view bytes =
              column.strings() ? std::string_view(column.values.data<std::string>()[i])
                               : std::string_view(column.values.data<char>() + i * sizeof(int64_t),
                                                  sizeof(int32_t));
          return strong ? SipHash(bytes, salt[0], salt[1]) : Fingerprint64(bytes);
        });
  };
}

#define CROSS_INPUTS \
  "indices: N * int64, values: sparse_types, shapes: N * int64, dense_inputs: dense_types"
#define CROSS_ATTRS "N: i, sparse_types: list(type), dense_types: list(type)"

constexpr OpDef kOps[] = {
    {"StringToHashBucket", "string_tensor: string -> output: int64; num_buckets: i", HashBucket},
    {"StringToHashBucketFast", "input: string -> output: int64; num_buckets: i", HashBucketFast},
    {"StringToHashBucketStrong", "input: string -> output: int64; num_buckets: i, key: list(i)",
     HashBucketStrong},
    {"SparseCross",
     CROSS_INPUTS " -> output_indices: int64, output_values: out_type, output_shape: int64; "
                  "out_type: int64|string, num_buckets: i, hash_key: i, " CROSS_ATTRS,
     SparseCross},
    {"SparseCrossV2",
     CROSS_INPUTS ", sep: string -> output_indices: int64, output_values: string, output_shape: "
                  "int64; " CROSS_ATTRS,
     SparseCrossV2},
    {"SparseCrossHashed",
     CROSS_INPUTS ", num_buckets: int64, strong_hash: bool, salt: int64 -> "
                  "output_indices: int64, output_values: int64, output_shape: int64; " CROSS_ATTRS,
     SparseCrossHashed},
};

}  // namespace

OpTable HashOps() { return kOps; }

}  // namespace runnel::internal

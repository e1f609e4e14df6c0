// Parses serialized tf.train.Example records into dense, sparse and ragged tensors.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/op.h"
#include "proto/example.pb.h"

namespace runnel::internal {
namespace {

// One feature of one record. Its dtype is kInvalid if the record lacks it.
struct Cell {
  Cell() = default;
  explicit Cell(const proto::Feature& source) : feature(&source) {
    if (source.has_float_list())
      std::tie(dtype, size) = std::pair(DType::kFloat32, source.float_list().value_size());
    if (source.has_int64_list())
      std::tie(dtype, size) = std::pair(DType::kInt64, source.int64_list().value_size());
    if (source.has_bytes_list())
      std::tie(dtype, size) = std::pair(DType::kString, source.bytes_list().value_size());
  }

  void CopyTo(void* out) const {
    if (dtype == DType::kFloat32)
      std::ranges::copy(feature->float_list().value(), static_cast<float*>(out));
    if (dtype == DType::kInt64)
      std::ranges::copy(feature->int64_list().value(), static_cast<int64_t*>(out));
    if (dtype == DType::kString)
      std::ranges::copy(feature->bytes_list().value(), static_cast<std::string*>(out));
  }

  const proto::Feature* feature = nullptr;
  DType dtype = DType::kInvalid;
  int64_t size = 0;
};

// One feature of every record.
struct Column {
  DType dtype = DType::kInvalid;
  std::vector<Cell> cells = {};
  int64_t total = 0;
  int64_t widest = 0;
};

class Records {
 public:
  absl::Status Parse(std::span<const std::string> serialized) {
    count_ = serialized.size();
    for (size_t row = 0; row < count_; ++row) {
      auto* example = google::protobuf::Arena::Create<proto::Example>(&arena_);
      if (!example->ParseFromString(serialized[row]))
        return Invalid("input ", row, " is not a serialized tf.train.Example");
      for (const auto& entry : example->features().feature())
        features_[{row, entry.key()}] = &entry.value();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Column> Find(std::string_view key, DType dtype) const {
    Column column{dtype};
    for (size_t row = 0; row < count_; ++row) {
      const auto found = features_.find(std::pair(row, key));
      const Cell& cell =
          column.cells.emplace_back(found == features_.end() ? Cell() : Cell(*found->second));
      if (cell.dtype != DType::kInvalid && cell.dtype != dtype) {
        return Invalid("it is ", cell.dtype, " in record ", row, " but must be ", dtype);
      }
      column.total += cell.size;
      column.widest = std::max(column.widest, cell.size);
    }
    return column;
  }

 private:
  google::protobuf::Arena arena_;
  size_t count_ = 0;
  absl::flat_hash_map<std::pair<size_t, std::string_view>, const proto::Feature*> features_;
};

absl::Status WriteValues(const Call& call, int output, const Column& column) {
  ASSIGN_OR_RETURN(std::byte * out, call.Allocate(output, {column.total}));
  for (const Cell& cell : column.cells) {
    cell.CopyTo(out);
    out += cell.size * SizeOf(column.dtype);
  }
  return absl::OkStatus();
}

// The outputs are the indices of each sparse feature, their values, their shapes, each dense
// feature, the values of each ragged one, and their splits. Keys come in the same order.
class Parser {
 public:
  // The defaults of the dense features are the inputs from `first_default` on.
  static absl::StatusOr<Kernel> Prepare(OpBuilder& op, std::vector<std::string> keys,
                                        int first_default, int ragged) {
    Parser parser;
    parser.batch_ = op.shape(0);
    parser.sparse_ = static_cast<int>(op.Ints("sparse_types").size());
    parser.ragged_ = ragged;
    const std::vector<PartialShape>& shapes = op.attr("dense_shapes").shapes;
    const int dense = static_cast<int>(shapes.size());
    const int64_t sparse = op.Int(op.op_name() == "ParseExample" ? "Nsparse" : "num_sparse");
    if (sparse != parser.sparse_ || dense != op.input_count() - first_default ||
        op.output_count() != 3 * sparse + dense + 2 * ragged ||
        std::ssize(keys) != sparse + dense + ragged) {
      return Invalid("the numbers of keys, types and shapes disagree");
    }
    if (parser.batch_.rank() > 1) return op.ExpectRank(0, "serialized", 1);
    parser.first_default_ = first_default;
    for (int i = 0; i < op.output_count(); ++i) {
      parser.dtypes_.push_back(op.output_dtype(i));
      const int feature = i - 3 * parser.sparse_;
      if (feature >= 0 && feature < dense) {
        RETURN_IF_ERROR(parser.DeclareDense(op, i, shapes[feature]));
      } else {
        op.Dynamic(i);
      }
    }
    return [parser = std::move(parser), keys = std::move(keys)](const Call& call) {
      return parser.Run(call, keys);
    };
  }

 private:
  // Each record holds one `unit`, or if `variable`, any number, padded to the longest.
  struct Dense {
    Shape unit;
    bool variable;
    int64_t default_size;
  };

  absl::Status DeclareDense(OpBuilder& op, int output, const PartialShape& shape) {
    if (!shape) return Invalid("a dense feature's rank is unknown");
    const bool variable = shape->rank() > 0 && (*shape)[0] == -1;
    const int64_t default_size = op.shape(first_default_ + static_cast<int>(dense_.size())).size();
    const Dense& dense =
        dense_.emplace_back(Dense{shape->Sub(variable ? 1 : 0), variable, default_size});
    RETURN_IF_ERROR(CheckShape(op.output_dtype(output), dense.unit));
    if (variable ? default_size != 1 : default_size != 0 && default_size != dense.unit.size()) {
      return Invalid("a default of ", default_size, " elements does not fit a feature of shape ",
                     *shape);
    }
    op.Supplied(output, {op.output_dtype(output),
                         variable ? std::nullopt : PartialShape(batch_ + dense.unit)});
    return absl::OkStatus();
  }

  absl::Status Run(const Call& call, std::span<const std::string> keys) const {
    Records records;
    RETURN_IF_ERROR(records.Parse({call.in<std::string>(0), static_cast<size_t>(batch_.size())}));
    for (int i = 0; i < std::ssize(keys); ++i) {
      const absl::Status status = Write(call, records, i, keys[i]);
      if (!status.ok()) return Within(status, "feature \"", keys[i], "\"");
    }
    return absl::OkStatus();
  }

  absl::Status Write(const Call& call, const Records& records, int i, std::string_view key) const {
    const int values = i < sparse_ ? sparse_ + i : 2 * sparse_ + i;
    ASSIGN_OR_RETURN(const Column column, records.Find(key, dtypes_[values]));
    const int dense = i - sparse_;
    if (dense >= 0 && dense < std::ssize(dense_)) return WriteDense(call, values, dense, column);
    RETURN_IF_ERROR(WriteValues(call, values, column));
    if (i < sparse_) return WriteSparseLayout(call, i, column);
    Dims splits = {0};
    for (const Cell& cell : column.cells) splits.push_back(splits.back() + cell.size);
    if (batch_.rank() == 0) splits.clear();  // A single record has no rows to split.
    const DType dtype = dtypes_[values + ragged_];
    if (dtype != DType::kInt32 && dtype != DType::kInt64)
      return Invalid("splits cannot be ", dtype);
    call.Set(values + ragged_, Value::OfIndices(dtype, {std::ssize(splits)}, splits));
    return absl::OkStatus();
  }

  absl::Status WriteSparseLayout(const Call& call, int i, const Column& column) const {
    const Shape shape = batch_ + Shape{column.widest};
    call.Set(2 * sparse_ + i, Value::Of({shape.rank()}, shape.dims()));
    ASSIGN_OR_RETURN(int64_t* indices, call.Allocate<int64_t>(i, {column.total, shape.rank()}));
    for (int64_t row = 0; row < batch_.size(); ++row) {
      for (int64_t k = 0; k < column.cells[row].size; ++k) {
        if (batch_.rank() > 0) *indices++ = row;
        *indices++ = k;
      }
    }
    return absl::OkStatus();
  }

  absl::Status WriteDense(const Call& call, int output, int i, const Column& column) const {
    const Dense& dense = dense_[i];
    const int64_t unit = std::max<int64_t>(dense.unit.size(), 1);
    const Shape shape = dense.variable ? Shape{column.widest / unit} + dense.unit : dense.unit;
    const int64_t width = shape.size();
    const size_t bytes = SizeOf(column.dtype);
    const std::byte* fallback = call.in(first_default_ + i);
    ASSIGN_OR_RETURN(std::byte * out, call.Allocate(output, batch_ + shape));
    for (int64_t row = 0; row < batch_.size(); ++row, out += width * bytes) {
      const Cell& cell = column.cells[row];
      if (!dense.variable && cell.dtype == DType::kInvalid) {
        if (dense.default_size == 0)
          return Invalid("it is required, but record ", row, " lacks it");
        CopyElements(column.dtype, fallback, out, width);
        continue;
      }
      if (dense.variable ? cell.size % unit != 0 || cell.size > width : cell.size != width) {
        return Invalid("record ", row, " has ", cell.size, " values, which do not fill ",
                       dense.unit);
      }
      cell.CopyTo(out);
      for (int64_t k = cell.size; k < width; ++k)
        CopyElements(column.dtype, fallback, out + k * bytes, 1);
    }
    return absl::OkStatus();
  }

  Shape batch_;
  int sparse_ = 0;
  int ragged_ = 0;
  std::vector<Dense> dense_;
  int first_default_ = 0;
  std::vector<DType> dtypes_;  // Of the outputs.
};

// The keys are in the inputs between the records' names and `first_default`.
absl::StatusOr<Kernel> ParseWithKeyInputs(OpBuilder& op, int first_default, int ragged) {
  constexpr int kFirstKeys = 2;
  std::vector<std::string> keys;
  for (int i = kFirstKeys; i < first_default; ++i) {
    ASSIGN_OR_RETURN(const Value value, op.ValueOf(i));
    std::ranges::copy(value.elements<std::string>(), std::back_inserter(keys));
  }
  return Parser::Prepare(op, std::move(keys), first_default, ragged);
}

absl::StatusOr<Kernel> ParseExample(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "serialized", 1));
  return ParseWithKeyInputs(op, static_cast<int>(2 + op.Int("Nsparse") + op.Int("Ndense")), 0);
}

absl::StatusOr<Kernel> ParseExampleV2(OpBuilder& op) {
  return ParseWithKeyInputs(op, 5, static_cast<int>(op.Ints("ragged_value_types").size()));
}

absl::StatusOr<Kernel> ParseSingleExample(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "serialized", 0));
  std::vector<std::string> keys = op.attr("sparse_keys").strings;
  std::ranges::copy(op.attr("dense_keys").strings, std::back_inserter(keys));
  return Parser::Prepare(op, std::move(keys), 1, 0);
}

#define FEATURE_ATTRS "sparse_types: list(type), Tdense: list(type), dense_shapes: list(shape)"

constexpr OpDef kOps[] = {
    {"ParseExample",
     "serialized: string, names: string, sparse_keys: Nsparse * string, "
     "dense_keys: Ndense * string, dense_defaults: Tdense -> sparse_indices: Nsparse * int64, "
     "sparse_values: sparse_types, sparse_shapes: Nsparse * int64, dense_values: Tdense; "
     "Nsparse: i, Ndense: i, " FEATURE_ATTRS,
     ParseExample},
    {"ParseExampleV2",
     "serialized: string, names: string, sparse_keys: string, dense_keys: string, "
     "ragged_keys: string, dense_defaults: Tdense -> sparse_indices: num_sparse * int64, "
     "sparse_values: sparse_types, sparse_shapes: num_sparse * int64, dense_values: Tdense, "
     "ragged_values: ragged_value_types, ragged_row_splits: ragged_split_types; num_sparse: i, "
     "ragged_value_types: list(type), ragged_split_types: list(type), " FEATURE_ATTRS,
     ParseExampleV2},
    {"ParseSingleExample",
     "serialized: string, dense_defaults: Tdense -> sparse_indices: num_sparse * int64, "
     "sparse_values: sparse_types, sparse_shapes: num_sparse * int64, dense_values: Tdense; "
     "num_sparse: i, sparse_keys: list(s), dense_keys: list(s), " FEATURE_ATTRS,
     ParseSingleExample},
};

}  // namespace

OpTable ExampleOps() { return kOps; }

}  // namespace runnel::internal

// Lookup tables. The ops without "V2" are the same, from before handles were resources.

#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernels/environment.h"
#include "kernels/state/resource.h"
#include "kernels/state/table.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> DeclareTable(OpBuilder& op, Table::Options options) {
  options.name = SharedName(op);
  options.key_dtype = op.input_count() > 0 ? op.dtype(0) : op.Type("key_dtype");
  options.value_dtype = op.Type("value_dtype");
  RETURN_IF_ERROR(CheckShape(options.value_dtype, options.value_shape));
  DeclareResource(op, "table", [&] {
    return std::make_shared<Table>(std::move(options), *op.environment().allocator);
  });
  return Kernel();
}

absl::StatusOr<Kernel> StaticTable(OpBuilder& op) { return DeclareTable(op, {}); }

Table::Options MutableOptions(OpBuilder& op) {
  return {.value_shape = op.attr("value_shape").shapes[0].value_or(Shape()), .is_mutable = true};
}

absl::StatusOr<Kernel> MutableTable(OpBuilder& op) { return DeclareTable(op, MutableOptions(op)); }

// The inputs are the keys that mark unused buckets.
absl::StatusOr<Kernel> DenseTable(OpBuilder& op) {
  std::vector<Value> markers;
  for (int i = 0; i < op.input_count(); ++i) {
    ASSIGN_OR_RETURN(const Value key, op.ValueOf(i));
    ASSIGN_OR_RETURN(markers.emplace_back(), key.Copy());
  }
  Table::Options options = MutableOptions(op);
  ASSIGN_OR_RETURN(options.buckets,
                   BucketLayout::Make(std::move(markers), op.Int("initial_num_buckets"),
                                      op.Float("max_load_factor")));
  return DeclareTable(op, std::move(options));
}

absl::StatusOr<Kernel> Find(OpBuilder& op) {
  constexpr double kNanosecondsPerKey = 25;
  const Table* known = ConstantResource<Table>(op);
  if (known != nullptr) {
    ASSIGN_OR_RETURN(Shape shape, known->ValuesShape(op.shape(1)));
    op.Output(0, std::move(shape));
  } else {
    op.Dynamic(0);
  }
  op.Cost(kNanosecondsPerKey * static_cast<double>(op.shape(1).size()));
  return WithResource<Table>(
      op, [planned = known != nullptr](const Call& call, Table& table) -> absl::Status {
        const Value keys = call.Input(1);
        if (planned) return table.Find(keys, call.Input(2), call.out(0));
        ASSIGN_OR_RETURN(const Shape shape, table.ValuesShape(keys.shape()));
        ASSIGN_OR_RETURN(std::byte* const out, call.Allocate(0, shape));
        return table.Find(keys, call.Input(2), out);
      });
}

absl::StatusOr<Kernel> Size(OpBuilder& op) {
  op.Output(0, {});
  return WithResource<Table>(op, [](const Call& call, Table& table) {
    *call.out<int64_t>(0) = table.size();
    return absl::OkStatus();
  });
}

absl::StatusOr<Kernel> Import(OpBuilder& op) {
  return WithResource<Table>(op, [](const Call& call, Table& table) {
    return table.Import(call.Input(1), call.Input(2));
  });
}

absl::StatusOr<Kernel> Insert(OpBuilder& op) {
  return WithResource<Table>(op, [](const Call& call, Table& table) {
    return table.Insert(call.Input(1), call.Input(2));
  });
}

absl::StatusOr<Kernel> Remove(OpBuilder& op) {
  return WithResource<Table>(
      op, [](const Call& call, Table& table) { return table.Remove(call.Input(1)); });
}

absl::StatusOr<Kernel> Export(OpBuilder& op) {
  op.Dynamic(0);
  op.Dynamic(1);
  return WithResource<Table>(
      op,
      [key = op.output_dtype(0), value = op.output_dtype(1)](const Call& call,
                                                             Table& table) -> absl::Status {
        if (key != table.options().key_dtype || value != table.options().value_dtype) {
          return Invalid("table \"", table.options().name, "\" does not map ", key, " to ", value);
        }
        ASSIGN_OR_RETURN(auto content, table.Export(call.allocator()));
        call.Set(0, std::move(content.first));
        call.Set(1, std::move(content.second));
        return absl::OkStatus();
      });
}

// A vocabulary file: an entry on each line.
struct TextLayout {
  // In place of a column's index.
  static constexpr int64_t kLineNumber = -1;
  static constexpr int64_t kWholeLine = -2;

  absl::StatusOr<std::vector<std::string_view>> Lines(std::string_view text) const {
    std::vector<std::string_view> lines;
    while (!text.empty() && std::ssize(lines) != line_count) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      lines.push_back(absl::StripSuffix(line, "\r"));
      if (lines.back().empty()) return Invalid("line ", lines.size(), " is empty");
    }
    if (std::ssize(lines) < line_count) {
      return Invalid("there are ", lines.size(), " lines but vocab_size is ", line_count);
    }
    return lines;
  }

  absl::StatusOr<Value> Column(std::span<const std::string_view> lines, int64_t index,
                               DType dtype) const {
    ASSIGN_OR_RETURN(Value column, Value::Allocate(dtype, {std::ssize(lines)}));
    for (uint64_t i = 0; i < lines.size(); ++i) {
      std::string cell(lines[i]);
      if (index == kLineNumber) {
        cell = absl::StrCat(static_cast<int64_t>(i + first_number));
      } else if (index != kWholeLine) {
        const std::vector<std::string_view> cells = absl::StrSplit(lines[i], delimiter);
        if (index < 0 || index >= std::ssize(cells)) {
          return Invalid("line ", i + 1, " has no column ", index);
        }
        cell = cells[index];
      }
      if (!Store(cell, column, i)) return Invalid("line ", i + 1, ": \"", cell, "\" is no ", dtype);
    }
    return column;
  }

  static bool Store(const std::string& cell, const Value& column, uint64_t i) {
    switch (column.dtype()) {
      case DType::kString:
        column.data<std::string>()[i] = cell;
        return true;
      case DType::kInt32:
        return absl::SimpleAtoi(cell, column.data<int32_t>() + i);
      case DType::kInt64:
        return absl::SimpleAtoi(cell, column.data<int64_t>() + i);
      case DType::kFloat32:
        return absl::SimpleAtof(cell, column.data<float>() + i);
      case DType::kFloat64:
        return absl::SimpleAtod(cell, column.data<double>() + i);
      default:
        return false;
    }
  }

  absl::Status Fill(std::string_view text, Table& table) const {
    ASSIGN_OR_RETURN(const auto lines, Lines(text));
    ASSIGN_OR_RETURN(const Value keys, Column(lines, key_index, table.options().key_dtype));
    ASSIGN_OR_RETURN(const Value values, Column(lines, value_index, table.options().value_dtype));
    return table.Import(keys, values);
  }

  int64_t key_index;
  int64_t value_index;
  int64_t line_count;  // -1 for all.
  int64_t first_number;
  char delimiter;
};

absl::StatusOr<Kernel> ImportTextFile(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "filename", 0));
  if (op.String("delimiter").size() != 1) return Invalid("the delimiter must be one character");
  const TextLayout layout{op.Int("key_index"), op.Int("value_index"), op.Int("vocab_size"),
                          op.Int("offset"), op.String("delimiter")[0]};
  return WithResource<Table>(
      op,
      [layout, &files = op.environment().files](const Call& call, Table& table) -> absl::Status {
        const std::string& path = *call.in<std::string>(1);
        ASSIGN_OR_RETURN(const auto file, files.Open(path));
        const absl::Status status = layout.Fill(file->bytes(), table);
        return status.ok() ? status : Within(status, path);
      });
}

#define TABLE_ATTRS                                                                       \
  "-> table_handle: resource; key_dtype: index|string, value_dtype: number|bool|string, " \
  "value_shape: shape = ?, container: s = '', shared_name: s = ''"
#define DENSE_TABLE_ATTRS TABLE_ATTRS ", initial_num_buckets: i = 131072, max_load_factor: f = 0.8"

constexpr std::string_view kTable = TABLE_ATTRS;
constexpr std::string_view kDenseTable = "empty_key: key_dtype " DENSE_TABLE_ATTRS;
constexpr std::string_view kDenseTableV2 =
    "empty_key: key_dtype, deleted_key: key_dtype " DENSE_TABLE_ATTRS;
constexpr std::string_view kFind =
    "table_handle: resource, keys: any, default_value: Tout -> values: Tout";
constexpr std::string_view kSize = "table_handle: resource -> size: int64";
constexpr std::string_view kWrite = "table_handle: resource, keys: any, values: any ->";
constexpr std::string_view kExport = "table_handle: resource -> keys: Tkeys, values: Tvalues";
constexpr std::string_view kTextFile =
    "table_handle: resource, filename: string ->; "
    "key_index: i, value_index: i, vocab_size: i = -1, delimiter: s = '\t', offset: i = 0";

constexpr OpDef kOps[] = {
    {"HashTable", kTable, StaticTable},
    {"HashTableV2", kTable, StaticTable},
    {"MutableHashTable", kTable, MutableTable},
    {"MutableHashTableV2", kTable, MutableTable},
    {"MutableHashTableOfTensors", kTable, MutableTable},
    {"MutableHashTableOfTensorsV2", kTable, MutableTable},
    {"MutableDenseHashTable", kDenseTable, DenseTable},
    {"MutableDenseHashTableV2", kDenseTableV2, DenseTable},
    {"LookupTableFind", kFind, Find, kReadsState},
    {"LookupTableFindV2", kFind, Find, kReadsState},
    {"LookupTableSize", kSize, Size, kReadsState},
    {"LookupTableSizeV2", kSize, Size, kReadsState},
    {"LookupTableExport", kExport, Export, kReadsState},
    {"LookupTableExportV2", kExport, Export, kReadsState},
    {"LookupTableImport", kWrite, Import, kHasEffect},
    {"LookupTableImportV2", kWrite, Import, kHasEffect},
    {"LookupTableInsert", kWrite, Insert, kHasEffect},
    {"LookupTableInsertV2", kWrite, Insert, kHasEffect},
    {"InitializeTable", kWrite, Import, kHasEffect},
    {"InitializeTableV2", kWrite, Import, kHasEffect},
    {"InitializeTableFromTextFile", kTextFile, ImportTextFile, kHasEffect | kReadsFile},
    {"InitializeTableFromTextFileV2", kTextFile, ImportTextFile, kHasEffect | kReadsFile},
    {"LookupTableRemoveV2", "table_handle: resource, keys: any ->", Remove, kHasEffect},
};

}  // namespace

OpTable TableOps() { return kOps; }

}  // namespace runnel::internal

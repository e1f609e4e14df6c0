#include "formats/mlir/vhlo.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "core/limits.h"

namespace runnel::internal::mlir {
namespace {

// The codes that start an entry.
enum BuiltinCode { kBuiltinDictionary = 1, kBuiltinString = 2 };
enum AttributeCode {
  kArray = 1,
  kBoolean = 2,
  kDirection = 3,
  kComparisonType = 4,
  kDictionary = 6,
  kInteger = 9,
  kString = 14,
  kTensor = 15
};
enum TypeCode { kComplex = 1, kRanked = 20, kRankedWithBounds = 21 };

// The properties of an operation are its attributes in the order of their names. Of the first
// versions, only those that have any are here.
const std::map<std::string_view, std::string_view>& Properties() {
  static constexpr std::string_view kConvolution =
      "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "
      "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
      "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "
      "output_spatial_dimensions padding precision_config rhs_dilation window_reversal "
      "window_strides";
  static constexpr std::string_view kComposite = "composite_attributes decomposition name version";
  static constexpr std::string_view kCustomCall =
      "api_version backend_config call_target_name called_computations";
  static const auto* const table = new std::map<std::string_view, std::string_view>{
      {"broadcast_in_dim_v1", "broadcast_dimensions"},
      {"call_v1", "callee"},
      {"cbrt_v2", ""},
      {"compare_v1", "compare_type comparison_direction"},
      {"composite_v1", kComposite},
      {"composite_v2", kComposite},
      {"concatenate_v1", "dimension"},
      {"constant_v1", "value"},
      {"convolution_v1", kConvolution},
      {"cosine_v2", ""},
      {"custom_call_v1", kCustomCall},
      {"custom_call_v2", kCustomCall},
      {"dot_general_v1",
       "lhs_batching_dimensions lhs_contracting_dimensions precision_config "
       "rhs_batching_dimensions "
       "rhs_contracting_dimensions"},
      {"dot_general_v2",
       "accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count "
       "lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config "
       "rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions"},
      {"dot_general_v3",
       "accumulation_type allow_imprecise_accumulation block_scaling_config "
       "lhs_batching_dimensions "
       "lhs_component_count lhs_contracting_dimensions lhs_precision_type num_primitive_operations "
       "precision_config rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions"},
      {"dynamic_broadcast_in_dim_v1", "broadcast_dimensions"},
      {"dynamic_conv_v1", kConvolution},
      {"dynamic_conv_v2",
       "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "
       "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
       "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "
       "output_spatial_dimensions precision_config rhs_dilation window_reversal window_strides"},
      {"dynamic_gather_v1",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"},
      {"dynamic_gather_v2",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
       "start_index_map start_indices_batching_dims"},
      {"dynamic_iota_v1", "iota_dimension"},
      {"dynamic_slice_v1", "slice_sizes"},
      {"exponential_minus_one_v2", ""},
      {"exponential_v2", ""},
      {"func_v1", "arg_attrs function_type res_attrs sym_name"},
      {"gather_v1",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims slice_sizes "
       "start_index_map"},
      {"gather_v2",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
       "slice_sizes start_index_map start_indices_batching_dims"},
      {"get_dimension_size_v1", "dimension"},
      {"iota_v1", "iota_dimension"},
      {"log_plus_one_v2", ""},
      {"log_v2", ""},
      {"logistic_v2", ""},
      {"pad_v1", "edge_padding_high edge_padding_low interior_padding"},
      {"reduce_v1", "dimensions"},
      {"reduce_window_v1",
       "base_dilations padding window_dilations window_dimensions window_strides"},
      {"reverse_v1", "dimensions"},
      {"rsqrt_v2", ""},
      {"scatter_v1",
       "index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims "
       "unique_indices update_window_dims"},
      {"scatter_v2",
       "index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims "
       "scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices "
       "update_window_dims"},
      {"sine_v2", ""},
      {"slice_v1", "limit_indices start_indices strides"},
      {"sort_v1", "dimension"},
      {"sqrt_v2", ""},
      {"tan_v2", ""},
      {"tanh_v2", ""},
      {"transpose_v1", "permutation"},
  };
  return *table;
}

// The entry after its code, which goes to `code`.
Cursor Open(const Entry& entry, uint64_t& code) {
  if (entry.is_text) Refuse("Runnel does not know ", entry.bytes.substr(0, entry.bytes.find('\0')));
  Cursor cursor(entry.bytes);
  code = cursor.Number();
  return cursor;
}

[[noreturn]] void RefuseKind(const Entry& entry, uint64_t code, std::string_view wanted) {
  Refuse(entry.dialect, "'s entry of kind ", code, " stands where ", wanted, " should");
}

DType ElementType(const Module& module, uint64_t index, bool may_be_complex = true) {
  static constexpr DType kByCode[] = {
      DType::kBool,    DType::kInvalid,      DType::kBFloat16,   DType::kFloat16, DType::kFloat32,
      DType::kFloat64, DType::kFloat8E4M3Fn, DType::kFloat8E5M2, DType::kInvalid, DType::kInt64,
      DType::kInvalid, DType::kInt8,         DType::kInt16,      DType::kInt32,   DType::kInt64,
      DType::kInvalid, DType::kUint8,        DType::kUint16,     DType::kUint32,  DType::kUint64};
  const Entry& entry = module.types.at(index);
  uint64_t code = 0;
  Cursor cursor = Open(entry, code);
  if (entry.dialect == "vhlo" && code == kComplex && may_be_complex)
    return ElementType(module, cursor.Number(), false) == DType::kFloat64 ? DType::kComplex128
                                                                          : DType::kComplex64;
  if (entry.dialect != "vhlo" || code >= std::size(kByCode) || kByCode[code] == DType::kInvalid)
    RefuseKind(entry, code, "a boolean or a number of 8 bits or more");
  return kByCode[code];
}

Type TensorType(const Module& module, uint64_t index) {
  const Entry& entry = module.types.at(index);
  uint64_t code = 0;
  Cursor cursor = Open(entry, code);
  if (entry.dialect != "vhlo" || (code != kRanked && code != kRankedWithBounds))
    RefuseKind(entry, code, "a ranked tensor");
  if (code == kRankedWithBounds) cursor.Number();
  const uint64_t rank = cursor.Number();
  if (rank > kMaxRank) Refuse("a tensor has rank ", rank, ", above the limit of ", kMaxRank);
  std::vector<int64_t> sizes(rank);
  for (int64_t& size : sizes) size = std::max(cursor.Signed(), Type::kDynamic);
  return {ElementType(module, cursor.Number()), std::move(sizes)};
}

// Booleans are bits, unless each has a byte.
Value DecodeTensor(const Type& type, std::string_view bytes) {
  const Shape shape(type.sizes);
  if (const absl::Status status = CheckShape(type.dtype, shape); !status.ok())
    Refuse(status.message());
  const bool boolean = type.dtype == DType::kBool;
  const size_t each = SizeOf(type.dtype);
  const bool whole = bytes.size() == each * shape.size();
  const bool same = !whole && bytes.size() == each &&
                    (!boolean || bytes[0] == '\0' || bytes[0] == '\xFF' || shape.size() > 8);
  if (!whole && !same && !(boolean && std::ssize(bytes) == CeilDiv(shape.size(), 8)))
    Refuse("a constant of shape ", shape, " cannot have ", bytes.size(), " bytes");
  const absl::StatusOr<Value> value = Value::Allocate(type.dtype, same ? Shape() : shape);
  if (!value.ok()) Refuse(value.status().message());
  if (!boolean) std::ranges::copy(bytes, value->data<char>());
  for (int64_t i = 0; boolean && i < value->size(); ++i)
    value->data<bool>()[i] = (whole || same ? bytes[i] : bytes[i / 8] >> (i % 8) & 1) != 0;
  return *value;
}

}  // namespace

Type TypeOfValue(const Module& module, uint64_t value) {
  return TensorType(module, module.value_types.at(value));
}

int64_t Attribute::Int() const {
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (entry_.dialect != "vhlo" || (code != kInteger && (code < kBoolean || code > kComparisonType)))
    RefuseKind(entry_, code, "an integer");
  if (code != kInteger) return static_cast<int64_t>(cursor.Number());
  return SizeOf(ElementType(*module_, cursor.Number())) == 1 ? cursor.Byte() : cursor.Signed();
}

std::string_view Attribute::String() const {
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (code != (entry_.dialect == "vhlo" ? int{kString} : int{kBuiltinString}))
    RefuseKind(entry_, code, "a string");
  // Names and messages are copied for each use, so their length is bounded.
  constexpr size_t kMaxLength = 1024;
  return module_->strings.at(cursor.Number()).substr(0, kMaxLength);
}

std::vector<Attribute> Attribute::List() const {
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (entry_.dialect != "vhlo" || code != kArray) RefuseKind(entry_, code, "a list");
  std::vector<Attribute> items;
  for (uint64_t left = cursor.Count(); left > 0; --left)
    items.emplace_back(*module_, cursor.Number());
  return items;
}

std::optional<Attribute> Attribute::Find(std::string_view name) const {
  constexpr uint64_t kMaxEntries = 256;  // They are searched for each operation that has them.
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (code != (entry_.dialect == "vhlo" ? int{kDictionary} : int{kBuiltinDictionary}))
    RefuseKind(entry_, code, "a dictionary");
  for (uint64_t left = std::min(cursor.Count(), kMaxEntries); left > 0; --left) {
    const Attribute key(*module_, cursor.Number());
    const Attribute value(*module_, cursor.Number());
    if (key.String() == name) return value;
  }
  return std::nullopt;
}

Value Attribute::Tensor() const {
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (entry_.dialect != "vhlo" || code != kTensor) RefuseKind(entry_, code, "a tensor");
  const Type type = TensorType(*module_, cursor.Number());
  return DecodeTensor(type, cursor.Bytes(cursor.Number()));
}

std::vector<int64_t> Attribute::Ints() const {
  uint64_t code = 0;
  Cursor cursor = Open(entry_, code);
  if (entry_.dialect != "vhlo" || code != kTensor) RefuseKind(entry_, code, "a tensor");
  const Type type = TensorType(*module_, cursor.Number());
  const Shape shape(type.sizes);
  const bool boolean = type.dtype == DType::kBool;
  if (!CheckShape(type.dtype, shape).ok() || shape.size() > 2 * int64_t{kMaxRank} ||
      (!boolean && type.dtype != DType::kInt64 && type.dtype != DType::kInt32))
    RefuseKind(entry_, code, "a few integers");
  const Value value = Tensor();
  std::vector<int64_t> ints;
  for (int64_t i = 0; i < shape.size(); ++i) {
    const int64_t at = i % value.size();
    ints.push_back(boolean                       ? int64_t{value.data<bool>()[at]}
                   : type.dtype == DType::kInt64 ? value.data<int64_t>()[at]
                                                 : value.data<int32_t>()[at]);
  }
  return ints;
}

std::string NameOf(const Operation& op) {
  const size_t suffix = op.name.rfind("_v");
  if (op.dialect != "vhlo" || suffix == std::string_view::npos)
    return absl::StrCat(op.dialect, ".", op.name);
  const std::string name = absl::StrCat("stablehlo.", op.name.substr(0, suffix));
  const std::string_view version = op.name.substr(suffix + 2);
  return version == "1" || Properties().contains(op.name)
             ? name
             : absl::StrCat(name, " of version ", version);
}

std::optional<Attribute> FindAttribute(const Module& module, const Operation& op,
                                       std::string_view name) {
  if (const auto known = Properties().find(op.name); op.properties && known != Properties().end()) {
    Cursor cursor(*op.properties);
    for (const std::string_view property : absl::StrSplit(known->second, ' ', absl::SkipEmpty())) {
      const uint64_t index = cursor.Number();
      if (property == name) return Attribute(module, index);
    }
  }
  return op.dictionary ? Attribute(module, *op.dictionary).Find(name) : std::nullopt;
}

}  // namespace runnel::internal::mlir

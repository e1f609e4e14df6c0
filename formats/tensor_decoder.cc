#include "formats/tensor_decoder.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "core/pages.h"
#include "google/protobuf/io/coded_stream.h"

namespace runnel::internal {
namespace {

// Below this, a constant is cheaper to write out than to plan as a step.
constexpr int64_t kLargeFillBytes = 64 << 10;

// Smaller contents are copied, since a short std::string's bytes are not aligned for every type.
constexpr size_t kMinAdoptedBytes = 256;

// Returns `visit.operator()<T>(list)`, where `list` is the field that holds the elements of
// `tensor`, and T is how each of its entries is stored. A complex number takes two entries.
template <class Visitor>
auto VisitList(const proto::TensorProto& tensor, Visitor visit) {
  switch (DecodeType(tensor.dtype())) {
    case DType::kFloat32:
      return visit.template operator()<float>(tensor.float_val());
    case DType::kFloat64:
      return visit.template operator()<double>(tensor.double_val());
    case DType::kComplex64:
      return visit.template operator()<float>(tensor.scomplex_val());
    case DType::kComplex128:
      return visit.template operator()<double>(tensor.dcomplex_val());
    case DType::kFloat16:
    case DType::kBFloat16:
      return visit.template operator()<uint16_t>(tensor.half_val());
    case DType::kInt64:
      return visit.template operator()<int64_t>(tensor.int64_val());
    case DType::kUint32:
      return visit.template operator()<uint32_t>(tensor.uint32_val());
    case DType::kUint64:
      return visit.template operator()<uint64_t>(tensor.uint64_val());
    case DType::kBool:
      return visit.template operator()<bool>(tensor.bool_val());
    case DType::kString:
      return visit.template operator()<std::string>(tensor.string_val());
    case DType::kFloat8E5M2:
    case DType::kFloat8E4M3Fn:
      return visit.template operator()<uint8_t>(tensor.float8_val());
    case DType::kInt8:
    case DType::kUint8:
    case DType::kQint8:
    case DType::kQuint8:
      return visit.template operator()<uint8_t>(tensor.int_val());
    case DType::kInt16:
    case DType::kUint16:
    case DType::kQint16:
    case DType::kQuint16:
      return visit.template operator()<uint16_t>(tensor.int_val());
    default:
      return visit.template operator()<int32_t>(tensor.int_val());
  }
}

// How many elements `tensor` lists. Its type is known.
int64_t ListedCount(const proto::TensorProto& tensor) {
  const size_t bytes =
      VisitList(tensor, []<class T>(auto& list) { return list.size() * sizeof(T); });
  return static_cast<int64_t>(bytes / SizeOf(DecodeType(tensor.dtype())));
}

absl::StatusOr<Shape> CheckedShape(const proto::TensorProto& tensor) {
  const DType dtype = DecodeType(tensor.dtype());
  if (dtype == DType::kResource || dtype == DType::kVariant) {
    return Unsupported("a constant of type ", dtype, " is not supported");
  }
  if (tensor.tensor_shape().unknown_rank()) return Invalid("a constant has an unknown rank");
  Shape shape;
  for (const auto& dim : tensor.tensor_shape().dim()) shape.Append(dim.size());
  RETURN_IF_ERROR(CheckShape(dtype, shape));
  return shape;
}

// The content of a string tensor is every length as a varint, and then every string.
absl::StatusOr<Value> DecodeStringContent(const std::string& content, const Shape& shape) {
  const auto damaged = [&] { return Invalid("the strings of a ", shape, " constant are damaged"); };
  if (shape.size() > std::ssize(content)) return damaged();
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(content.data()),
                                               static_cast<int>(content.size()));
  std::vector<int> lengths(shape.size());
  for (int& length : lengths) {
    if (!input.ReadVarintSizeAsInt(&length)) return damaged();
  }
  ASSIGN_OR_RETURN(Value value, Value::Allocate(DType::kString, shape));
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (!input.ReadString(value.data<std::string>() + i, lengths[i])) return damaged();
  }
  return value;
}

// Bytes that the parser took from malloc, which would keep a whole model's worth once they are
// freed. So their pages go back to the operating system first.
class Content {
 public:
  explicit Content(std::string bytes) : bytes_(std::move(bytes)) {}
  ~Content() { DropPages(bytes_); }

  const char* data() const { return bytes_.data(); }

 private:
  std::string bytes_;
};

absl::StatusOr<Value> DecodeContent(std::string& content, DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return DecodeStringContent(content, shape);
  const size_t bytes = shape.size() * SizeOf(dtype);
  if (content.size() != bytes) {
    return Invalid("a ", dtype, shape, " constant needs ", bytes, " bytes but has ",
                   content.size());
  }
  if (dtype == DType::kBool) {
    for (char& byte : content) byte = byte != 0 ? 1 : 0;
  }
  if (bytes < kMinAdoptedBytes) return Value::Borrow(dtype, shape, content.data()).Copy();
  const auto owner = std::make_shared<Content>(std::move(content));
  return Value::Adopt(dtype, shape, owner->data(), owner);
}

}  // namespace

DType DecodeType(int number) {
  constexpr int kReferenceOffset = 100;
  return static_cast<DType>(number > kReferenceOffset ? number - kReferenceOffset : number);
}

PartialShape DecodeShape(const proto::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Shape decoded;
  for (const auto& dim : shape.dim()) decoded.Append(std::max<int64_t>(dim.size(), -1));
  return decoded;
}

absl::StatusOr<Value> TensorDecoder::Decode(proto::TensorProto& tensor) {
  const DType dtype = DecodeType(tensor.dtype());
  ASSIGN_OR_RETURN(const Shape shape, CheckedShape(tensor));
  if (!tensor.tensor_content().empty()) {
    return DecodeContent(*tensor.mutable_tensor_content(), dtype, shape);
  }

  const int64_t listed = std::min(ListedCount(tensor), shape.size());
  auto bytes_each = static_cast<int64_t>(SizeOf(dtype));
  if (dtype == DType::kString && listed > 0) {
    bytes_each += std::ssize(tensor.string_val(static_cast<int>(listed) - 1));
  }
  if (shape.size() - listed > padding_budget_ / bytes_each) {
    return PastLimit("a ", dtype, shape, " constant lists only ", listed,
                     " elements, and repeating the last would pass the limit for one model");
  }
  padding_budget_ -= (shape.size() - listed) * bytes_each;
  if (listed == 0) return Value::Zeros(dtype, shape);

  ASSIGN_OR_RETURN(Value value, Value::Allocate(dtype, shape));
  VisitList(tensor, [&]<class T>(auto& list) {
    const int64_t parts = SizeOf(dtype) / sizeof(T);
    T* entries = value.data<T>();
    std::copy_n(list.begin(), listed * parts, entries);
    for (int64_t i = listed * parts, end = shape.size() * parts; i < end; ++i) {
      entries[i] = entries[i - parts];
    }
  });
  return value;
}

bool TensorDecoder::IsLargeFill(const proto::TensorProto& tensor) {
  if (!tensor.tensor_content().empty()) return false;
  const absl::StatusOr<Shape> shape = CheckedShape(tensor);
  return shape.ok() && ListedCount(tensor) <= 1 &&
         shape->size() * SizeOf(DecodeType(tensor.dtype())) > kLargeFillBytes;
}

}  // namespace runnel::internal

#include <algorithm>

#include "bindings/c/graph.h"
#include "bindings/c/op_declaration.h"
#include "bindings/c/tensor.h"
#include "formats/tensor_decoder.h"
#include "runtime/lower/scope.h"

using namespace runnel;            // NOLINT(google-build-using-namespace)
using namespace runnel::internal;  // NOLINT(google-build-using-namespace)
using capi::Report;
using Kind = Attr::Kind;

namespace {

[[noreturn]] void Missing(const TF_Operation* oper, const char* name) {
  Throw(Invalid("node \"", oper->def.name(), "\" has no attribute \"", name, "\" of that kind"));
}

// The node's, or else the op's default.
const Attr& Find(const TF_Operation* oper, const char* name) {
  static const auto* const any_tensor = new Attr(Value());
  const Attr* attr = oper->attrs.Find(name);
  if (attr != nullptr && attr->kind == Kind::kNative) return *any_tensor;  // Large weights.
  const Op* op = FindModelOp({}, oper->def.op());
  if (attr == nullptr && op != nullptr && op->parsed.ok()) attr = op->parsed->Find({}, name);
  if (attr == nullptr || attr->kind == Kind::kNative || attr->kind == Kind::kBroken)
    Missing(oper, name);
  return *attr;
}

const Attr& Find(const TF_Operation* oper, const char* name, Kind kind, bool list) {
  const Attr& attr = Find(oper, name);
  const bool empty_list = list && attr.kind == Kind::kNone;
  if (attr.is_list != list || (attr.kind != kind && !empty_list)) Missing(oper, name);
  return attr;
}

template <class T>
void GetNumbers(const TF_Operation* oper, const char* name, Kind kind, bool list, T* values,
                int room, TF_Status* status) {
  Report(status, [&] {
    const Attr& attr = Find(oper, name, kind, list);
    if constexpr (std::is_same_v<T, float>) {
      for (int i = 0; i < room && i < std::ssize(attr.floats); ++i) values[i] = attr.floats[i];
    } else {
      for (int i = 0; i < room && i < std::ssize(attr.ints); ++i)
        values[i] = static_cast<T>(attr.ints[i]);
    }
  });
}

const proto::AttrValue& ValueIn(const proto::NodeDef& def, const TF_Operation* oper,
                                const char* name) {
  const auto found = std::ranges::find(def.attr(), name, &proto::AttrEntry::key);
  if (found == def.attr().end()) Missing(oper, name);
  return found->value();
}

TF_Tensor Decoded(proto::TensorProto tensor) {
  return capi::FromTensor(TensorAccess::Wrap(Unwrap(TensorDecoder().Decode(tensor))));
}

}  // namespace

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status) {
  return Report(status, [&] {
    constexpr std::pair<Kind, TF_AttrType> kTypes[] = {{Kind::kString, TF_ATTR_STRING},
                                                       {Kind::kFloat, TF_ATTR_FLOAT},
                                                       {Kind::kBool, TF_ATTR_BOOL},
                                                       {Kind::kType, TF_ATTR_TYPE},
                                                       {Kind::kShape, TF_ATTR_SHAPE},
                                                       {Kind::kTensor, TF_ATTR_TENSOR},
                                                       {Kind::kPlaceholder, TF_ATTR_PLACEHOLDER},
                                                       {Kind::kFunction, TF_ATTR_FUNC}};
    const Attr& attr = Find(oper, name);
    const size_t count = attr.ints.size() + attr.floats.size() + attr.strings.size() +
                         attr.shapes.size() + attr.tensors.size();
    TF_AttrMetadata about{attr.is_list, attr.is_list ? static_cast<int64_t>(count) : -1,
                          TF_ATTR_INT, -1};
    const Kind own = attr.kind == Kind::kNone ? capi::ListKind(*oper, name) : attr.kind;
    for (const auto& [kind, type] : kTypes) about.type = kind == own ? type : about.type;
    if (count == 0 ||
        (own != Kind::kString && (own != Kind::kShape || !(attr.is_list || attr.shapes[0]))))
      return about;
    about.total_size = 0;
    for (const std::string& string : attr.strings) about.total_size += std::ssize(string);
    for (const PartialShape& shape : attr.shapes) about.total_size += shape ? shape->rank() : 0;
    return about;
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status) {
  GetNumbers(oper, name, Kind::kInt, false, value, 1, status);
}
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status) {
  GetNumbers(oper, name, Kind::kFloat, false, value, 1, status);
}
void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status) {
  GetNumbers(oper, name, Kind::kBool, false, value, 1, status);
}
void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status) {
  GetNumbers(oper, name, Kind::kType, false, value, 1, status);
}
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status) {
  GetNumbers(oper, name, Kind::kInt, true, values, room, status);
}
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status) {
  GetNumbers(oper, name, Kind::kFloat, true, values, room, status);
}
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status) {
  GetNumbers(oper, name, Kind::kBool, true, values, room, status);
}
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status) {
  GetNumbers(oper, name, Kind::kType, true, values, room, status);
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status) {
  Report(status, [&] {
    Find(oper, name, Kind::kString, false).strings[0].copy(static_cast<char*>(value), room);
  });
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status) {
  Report(status, [&] {
    const Shape shape = Find(oper, name, Kind::kShape, false).shapes[0].value_or(Shape());
    std::copy_n(shape.begin(), std::clamp(room, 0, shape.rank()), dims);
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  *value = Report(status, [&] {
    return new TF_Tensor(Decoded(ValueIn(capi::WholeDef(*oper), oper, name).tensor()));
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status) {
  Report(status, [&] {
    const proto::AttrValue& value = ValueIn(oper->def, oper, name);
    if (!value.has_list()) Missing(oper, name);
    std::vector<std::unique_ptr<TF_Tensor>> tensors;
    for (int i = 0; i < room && i < value.list().tensor_size(); ++i)
      tensors.push_back(std::make_unique<TF_Tensor>(Decoded(value.list().tensor(i))));
    for (std::unique_ptr<TF_Tensor>& tensor : tensors) *values++ = tensor.release();
  });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status) {
  Report(status, [&] {
    const std::vector<std::string>& strings = Find(oper, name, Kind::kString, true).strings;
    size_t used = 0;
    for (int i = 0; i < room && i < std::ssize(strings); used += lengths[i++]) {
      if (strings[i].size() > storage_size - used) Throw(Invalid("the storage is too small"));
      values[i] = static_cast<char*>(storage) + used;
      lengths[i] = strings[i].copy(static_cast<char*>(values[i]), strings[i].size());
    }
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims, int* ranks,
                                  int room, int64_t* storage, int storage_size, TF_Status* status) {
  Report(status, [&] {
    const std::vector<PartialShape>& shapes = Find(oper, name, Kind::kShape, true).shapes;
    int64_t* next = storage;
    for (int i = 0; i < room && i < std::ssize(shapes); ++i) {
      ranks[i] = shapes[i] ? shapes[i]->rank() : -1;
      if (ranks[i] > storage + storage_size - next) Throw(Invalid("the storage is too small"));
      dims[i] = next;
      if (shapes[i]) next = std::ranges::copy(*shapes[i], next).out;
    }
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  Report(status, [&] { capi::Serialize(ValueIn(capi::WholeDef(*oper), oper, name), value); });
}

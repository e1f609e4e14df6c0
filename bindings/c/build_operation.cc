#include <algorithm>
#include <utility>

#include "bindings/c/graph.h"
#include "bindings/c/tensor.h"

using namespace runnel;  // NOLINT(google-build-using-namespace)
using capi::Report;
using Description = TF_OperationDescription;

namespace {

// Graphs of this version and later tell a scalar placeholder from one of any shape.
constexpr int kProducer = 27;

// Empty, in the place of any earlier one.
proto::AttrValue& Set(Description* node, const char* name) {
  auto& attrs = *node->def.mutable_attr();
  const auto found = std::ranges::find(attrs, name, &proto::AttrEntry::key);
  proto::AttrEntry& entry = found != attrs.end() ? *found : *attrs.Add();
  entry.set_key(name);
  entry.clear_value();
  return *entry.mutable_value();
}

proto::AttrValue::ListValue& SetList(Description* node, const char* name) {
  return *Set(node, name).mutable_list();
}

void Encode(const int64_t* dims, int rank, proto::TensorShapeProto& shape) {
  shape.set_unknown_rank(rank < 0);
  for (int axis = 0; axis < rank; ++axis) shape.add_dim()->set_size(dims[axis]);
}

void Encode(const TF_Tensor* source, proto::TensorProto& encoded) {
  const Tensor tensor = capi::ToTensor(source);
  encoded.set_dtype(static_cast<proto::DataType>(tensor.dtype()));
  Encode(tensor.shape().data(), source->shape.rank(), *encoded.mutable_tensor_shape());
  if (tensor.dtype() == DType::kString) {
    for (const std::string& element : tensor.values<std::string>()) encoded.add_string_val(element);
  } else {
    encoded.set_tensor_content(
        std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes()));
  }
}

}  // namespace

Description* TF_NewOperation(TF_Graph* graph, const char* op, const char* name) {
  auto* node = new Description{graph};
  node->def.set_op(op);
  node->def.set_name(name);
  return node;
}

TF_Operation* TF_FinishOperation(Description* node, TF_Status* status) {
  const std::unique_ptr<Description> owner(node);
  return Report(status, [&] {
    std::ranges::stable_partition(*node->def.mutable_input(),
                                  [](const std::string& input) { return !input.starts_with('^'); });
    const std::string name = node->def.name();
    proto::GraphDef more;
    more.mutable_versions()->set_producer(kProducer);
    *more.add_node() = std::move(node->def);
    node->graph->Add(std::move(more), true);
    return node->graph->Find(name);
  });
}

void TF_SetDevice(Description* node, const char* device) { node->def.set_device(device); }

// A null operation gets a name that TF_FinishOperation() will not find.
void TF_AddInput(Description* node, TF_Output input) {
  node->def.add_input(
      absl::StrCat(input.oper != nullptr ? input.oper->def.name() : "(null)", ":", input.index));
}

void TF_AddInputList(Description* node, const TF_Output* inputs, int count) {
  for (int i = 0; i < count; ++i) TF_AddInput(node, inputs[i]);
}

void TF_AddControlInput(Description* node, TF_Operation* input) {
  node->def.add_input("^" + input->def.name());
}

void TF_SetAttrInt(Description* node, const char* name, int64_t value) {
  Set(node, name).set_i(value);
}
void TF_SetAttrFloat(Description* node, const char* name, float value) {
  Set(node, name).set_f(value);
}
void TF_SetAttrBool(Description* node, const char* name, unsigned char value) {
  Set(node, name).set_b(value != 0);
}
void TF_SetAttrType(Description* node, const char* name, TF_DataType value) {
  Set(node, name).set_type(static_cast<proto::DataType>(value));
}
void TF_SetAttrShape(Description* node, const char* name, const int64_t* dims, int rank) {
  Encode(dims, rank, *Set(node, name).mutable_shape());
}

void TF_SetAttrString(Description* node, const char* name, const void* value, size_t length) {
  Set(node, name).set_s(std::string_view(static_cast<const char*>(value), length));
}

void TF_SetAttrFuncName(Description* node, const char* name, const char* value, size_t length) {
  Set(node, name).mutable_func()->set_name(std::string_view(value, length));
}

void TF_SetAttrTensor(Description* node, const char* name, TF_Tensor* value, TF_Status* status) {
  Report(status, [&] { Encode(value, *Set(node, name).mutable_tensor()); });
}

void TF_SetAttrIntList(Description* node, const char* name, const int64_t* values, int count) {
  SetList(node, name).mutable_i()->Add(values, values + count);
}
void TF_SetAttrFloatList(Description* node, const char* name, const float* values, int count) {
  SetList(node, name).mutable_f()->Add(values, values + count);
}
void TF_SetAttrBoolList(Description* node, const char* name, const unsigned char* values,
                        int count) {
  SetList(node, name).mutable_b()->Add(values, values + count);
}
void TF_SetAttrTypeList(Description* node, const char* name, const TF_DataType* values, int count) {
  SetList(node, name).mutable_type()->Add(values, values + count);
}

void TF_SetAttrStringList(Description* node, const char* name, const void* const* values,
                          const size_t* lengths, int count) {
  auto& list = SetList(node, name);
  for (int i = 0; i < count; ++i)
    list.add_s(std::string_view(static_cast<const char*>(values[i]), lengths[i]));
}

void TF_SetAttrShapeList(Description* node, const char* name, const int64_t* const* dims,
                         const int* ranks, int count) {
  auto& list = SetList(node, name);
  for (int i = 0; i < count; ++i) Encode(dims[i], ranks[i], *list.add_shape());
}

void TF_SetAttrTensorList(Description* node, const char* name, TF_Tensor* const* values, int count,
                          TF_Status* status) {
  Report(status, [&] {
    auto& list = SetList(node, name);
    for (int i = 0; i < count; ++i) Encode(values[i], *list.add_tensor());
  });
}

void TF_SetAttrValueProto(Description* node, const char* name, const void* bytes, size_t length,
                          TF_Status* status) {
  Report(status, [&] { capi::Parse(bytes, length, Set(node, name)); });
}

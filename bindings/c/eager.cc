// Single ops, each run as a graph of one node that is kept for the next call like it.

#include <map>
#include <utility>

#include "bindings/c/device.h"
#include "bindings/c/graph.h"
#include "bindings/c/session.h"
#include "bindings/c/tensor.h"
#include "runtime/endpoint.h"
#include "runtime/lower/scope.h"

using namespace runnel;            // NOLINT(google-build-using-namespace)
using namespace runnel::internal;  // NOLINT(google-build-using-namespace)
using capi::Report;

namespace runnel::capi {

class Context {
 public:
  struct Call {
    std::shared_ptr<SessionState> session;
    CallSpec spec;
  };

  explicit Context(const TF_SessionOptions* options) : base_(capi::OpenSession({}, options)) {}

  Call Find(const proto::NodeDef& def, std::span<const Tensor> inputs) {
    std::string key = def.SerializeAsString();
    for (const Tensor& input : inputs) key += static_cast<char>(input.dtype());
    const std::lock_guard lock(mutex_);
    if (const auto found = calls_.find(key); found != calls_.end()) return found->second;
    if (bytes_ += kBytesPerCall + key.size(); bytes_ > kMaxBytes) {
      calls_.clear();
      bytes_ = 0;
    }
    // State, such as a random generator's, goes by the node's name.
    const std::string name =
        absl::StrCat(def.op(), "_", std::hash<std::string>()(key), "_", clearings_);
    return calls_[key] = Make(def, name, inputs);
  }

  void Clear() {
    const std::lock_guard lock(mutex_);
    calls_.clear();
    bytes_ = 0;
    ++clearings_;
  }

 private:
  static constexpr size_t kMaxBytes = size_t{16} << 20;
  static constexpr size_t kBytesPerCall = size_t{32} << 10;

  Call Make(proto::NodeDef def, const std::string& name, std::span<const Tensor> inputs) const {
    CallSpec spec{.targets = {name}};
    proto::GraphDef nodes;
    for (const Tensor& input : inputs) {
      TF_OperationDescription placeholder;
      placeholder.def.set_name(spec.feeds.emplace_back(absl::StrCat("input", spec.feeds.size())));
      placeholder.def.set_op("Placeholder");
      TF_SetAttrType(&placeholder, "dtype", static_cast<TF_DataType>(input.dtype()));
      *nodes.add_node() = std::move(placeholder.def);
      def.add_input(spec.feeds.back());
    }
    def.set_name(name);
    *nodes.add_node() = std::move(def);
    capi::Graph graph;
    graph.Add(std::move(nodes), true);
    for (int i = 0; i < TF_OperationNumOutputs(graph.Find(name)); ++i)
      spec.fetches.push_back(absl::StrCat(name, ":", i));
    return {Unwrap(base_->WithModel(graph.model())), std::move(spec)};
  }

  const std::shared_ptr<SessionState> base_;
  std::mutex mutex_;
  std::map<std::string, Call> calls_;
  size_t bytes_ = 0;
  int64_t clearings_ = 0;
};

}  // namespace runnel::capi

struct TFE_ContextOptions {
  TF_SessionOptions session;
};

struct TFE_Context {
  std::shared_ptr<capi::Context> shared;  // With its ops.
};

struct TFE_TensorHandle {
  TF_Tensor tensor;
};

struct TFE_Op {
  TFE_Context context;
  TF_OperationDescription node = {};
  std::vector<TF_Tensor> inputs = {};
};

TFE_ContextOptions* TFE_NewContextOptions() { return new TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* bytes, size_t length,
                                 TF_Status* status) {
  TF_SetConfig(&options->session, bytes, length, status);
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*on*/) {}
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* /*options*/,
                                                TFE_ContextDevicePlacementPolicy /*policy*/) {}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Report(status, [&] {
    return new TFE_Context{
        std::make_shared<capi::Context>(options != nullptr ? &options->session : nullptr)};
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }
void TFE_ContextClearCaches(TFE_Context* context) { context->shared->Clear(); }

namespace {

// Returns `read(tensor)`.
template <class Read, class... Fallback>
auto OfHandle(const TFE_TensorHandle* handle, TF_Status* status, Read read, Fallback... fallback) {
  const auto checked = [&] {
    if (handle == nullptr) Throw(Invalid("the handle is null"));
    return read(handle->tensor);
  };
  return Report(status, checked, fallback...);
}

}  // namespace

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Report(status, [&] {
    // The caller may deallocate its strings while the handle lives.
    const bool strings = tensor == nullptr || tensor->dtype == DType::kString;
    return new TFE_TensorHandle{strings ? capi::FromTensor(capi::ToTensor(tensor)) : *tensor};
  });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return OfHandle(handle, status,
                  [](const TF_Tensor& tensor) { return new TFE_TensorHandle{tensor}; });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* /*context*/,
                                               const char* device, TF_Status* status) {
  return OfHandle(handle, status, [&](const TF_Tensor& tensor) {
    capi::CheckDevice(absl::NullSafeStringView(device));
    return new TFE_TensorHandle{tensor};
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return TF_TensorType(&handle->tensor);
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return OfHandle(handle, status, [](const TF_Tensor& tensor) { return new TF_Tensor(tensor); });
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return OfHandle(handle, status, [](const TF_Tensor& tensor) { return tensor.shape.rank(); }, -1);
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  return OfHandle(
      handle, status, [&](const TF_Tensor& tensor) { return TF_Dim(&tensor, axis); }, -1);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return OfHandle(handle, status, [](const TF_Tensor& tensor) { return tensor.shape.size(); }, -1);
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return OfHandle(handle, status, [](const TF_Tensor&) { return capi::kDeviceName; });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

namespace {

TFE_Op MakeOp(const TFE_Context& context, const char* name) {
  if (!IsSupported({}, name))
    Throw(Failure(absl::StatusCode::kNotFound, "Runnel lacks the op ", name));
  TFE_Op op{context};
  op.node.def.set_op(name);
  return op;
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status) {
  return Report(status, [&] { return new TFE_Op(MakeOp(*context, name)); });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

void TFE_OpReset(TFE_Op* op, const char* name, const char* device, TF_Status* status) {
  Report(status, [&] {
    if (op == nullptr) Throw(Invalid("the op is null"));
    capi::CheckDevice(absl::NullSafeStringView(device));
    *op = MakeOp(op->context, name);
  });
}

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Report(status, [&] { return op->node.def.op().c_str(); });
}

void TFE_OpSetDevice(TFE_Op* /*op*/, const char* device, TF_Status* status) {
  Report(status, [&] { capi::CheckDevice(absl::NullSafeStringView(device)); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  TFE_OpAddInputList(op, &input, 1, status);
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  Report(status, [&] {
    for (int i = 0; i < count; ++i) {
      if (inputs[i] == nullptr) Throw(Invalid("the handle is null"));
      op->inputs.push_back(inputs[i]->tensor);
    }
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  TF_SetAttrString(&op->node, name, value, length);
}
void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  TF_SetAttrInt(&op->node, name, value);
}
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  TF_SetAttrFloat(&op->node, name, value);
}
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  TF_SetAttrBool(&op->node, name, value);
}
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  TF_SetAttrType(&op->node, name, value);
}
void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int rank,
                        TF_Status* status) {
  Report(status, [&] { TF_SetAttrShape(&op->node, name, dims, rank); });
}
void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  TF_SetAttrTensor(&op->node, name, value, status);
}
void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  TF_SetAttrStringList(&op->node, name, values, lengths, count);
}
void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  TF_SetAttrIntList(&op->node, name, values, count);
}
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  TF_SetAttrFloatList(&op->node, name, values, count);
}
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  TF_SetAttrBoolList(&op->node, name, values, count);
}
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  TF_SetAttrTypeList(&op->node, name, values, count);
}
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* ranks,
                            int count, TF_Status* status) {
  Report(status, [&] { TF_SetAttrShapeList(&op->node, name, dims, ranks, count); });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status) {
  Report(status, [&] {
    const std::vector<TF_Tensor> given = std::exchange(op->inputs, {});
    std::vector<Tensor> inputs;
    inputs.reserve(given.size());
    for (const TF_Tensor& input : given) inputs.push_back(capi::ToTensor(&input));
    const auto [session, spec] = op->context.shared->Find(op->node.def, inputs);
    if (std::ssize(spec.fetches) > *count)
      Throw(
          Invalid("the op has ", spec.fetches.size(), " outputs, but there is room for ", *count));
    std::vector<Tensor> outputs;
    Unwrap(Unwrap(session->EndpointFor(spec))->Run(inputs, outputs, {}));
    *count = 0;
    for (Tensor& output : outputs)
      results[(*count)++] = new TFE_TensorHandle{capi::FromTensor(std::move(output))};
  });
}

// Lets Python drive Runnel as it drives the peers; shim.py is the other half. It uses only the
// public API, so it also builds against earlier commits. A failure ends the process.

#include <runnel/profile.h>
#include <runnel/runnel.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace {

using runnel::Callable;
using runnel::DType;
using runnel::Tensor;
using Tensors = std::vector<Tensor>;

// A list that ends with null.
std::vector<std::string> Names(const char* const* list) {
  std::vector<std::string> names;
  for (; *list != nullptr; ++list) names.emplace_back(*list);
  return names;
}

DType TypeCalled(std::string_view name) {
  for (int number = 1; number <= static_cast<int>(DType::kUint64); ++number) {
    if (runnel::DTypeName(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  return DType::kInvalid;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Callable* Load(const char* path, const char* signature, const char* const* tags,
               const char* const* inits, const char* const* feeds, const char* const* fetches,
               int threads, int reclaim, [[maybe_unused]] int precision) {
  const runnel::Runtime runtime(
      {.threads = threads, .reclaim = static_cast<runnel::Reclaim>(reclaim)});
  runnel::SessionOptions options{.runtime = runtime, .tags = Names(tags), .signature = signature};
#if __has_include(<runnel/precision.h>)
  options.precision = static_cast<runnel::Precision>(precision);
#endif
  const auto session = runnel::Session::Load(path, options);
  for (const std::string& node : Names(inits)) session.Run({}, {}, {node});
  return new Callable(session.Prepare({.feeds = Names(feeds), .fetches = Names(fetches)}));
}

void Unload(Callable* call) { delete call; }

void Run(const Callable* call, const Tensors* inputs, Tensors* outputs) {
  call->Run(*inputs, *outputs);
}

double CountFlops(const Callable* call, const Tensors* inputs) {
  runnel::Profile profile;
  Tensors outputs;
  call->Run(*inputs, outputs, {.profile = &profile});
  double flops = 0;
  for (const runnel::StepProfile& step : profile.Steps()) flops += step.flops;
  return flops;
}

Tensors* NewTensors() { return new Tensors; }

void DeleteTensors(Tensors* tensors) { delete tensors; }

// Borrows numbers, and copies strings, which are padded with NUL to one length.
void Append(Tensors* tensors, const char* type, const int64_t* sizes, int rank, const char* data,
            size_t bytes) {
  const std::vector<int64_t> shape(sizes, sizes + rank);
  const DType dtype = TypeCalled(type);
  if (dtype != DType::kString) return tensors->push_back(Tensor::Borrow(dtype, shape, data, bytes));
  Tensor& tensor = tensors->emplace_back(dtype, shape);
  for (std::string& text : tensor.mutable_values<std::string>()) {
    text.assign(data, bytes / tensor.size());
    data += text.size();
    text.erase(text.find_last_not_of('\0') + 1);
  }
}

int Count(const Tensors* tensors) { return static_cast<int>(tensors->size()); }

const void* TypeName(const Tensors* tensors, int i, size_t* length) {
  const std::string_view name = runnel::DTypeName((*tensors)[i].dtype());
  *length = name.size();
  return name.data();
}

const void* Sizes(const Tensors* tensors, int i, size_t* bytes) {
  *bytes = (*tensors)[i].shape().size_bytes();
  return (*tensors)[i].shape().data();
}

const void* Numbers(const Tensors* tensors, int i, size_t* bytes) {
  *bytes = (*tensors)[i].bytes();
  return (*tensors)[i].data();
}

const void* String(const Tensors* tensors, int i, int element, size_t* length) {
  const std::string& text = (*tensors)[i].values<std::string>()[element];
  *length = text.size();
  return text.data();
}
}
#pragma GCC visibility pop

#include "runtime/outputs.h"

#include <algorithm>
#include <cstdint>

#include "runtime/boundary.h"

namespace runnel::internal {
namespace {

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto begin = [](const Tensor& t) { return reinterpret_cast<uintptr_t>(t.data()); };
  return begin(a) < begin(b) + b.bytes() && begin(b) < begin(a) + a.bytes();
}

}  // namespace

// Strings are always kept, since an input may borrow their characters, which lie elsewhere.
Value* Reusable(Tensor& output, std::span<const Tensor> inputs) {
  const std::shared_ptr<Value>& value = TensorAccess::Pointer(output);
  if (value.use_count() != 1 || value->dtype() == DType::kString) return nullptr;
  const auto needs = [&](const Tensor& input) {
    return &input == &output || Overlap(input, output);
  };
  return std::ranges::none_of(inputs, needs) ? value.get() : nullptr;
}

void Deliver(std::span<Value> results, std::vector<Tensor>& outputs) {
  outputs.resize(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    std::shared_ptr<Value>& value = TensorAccess::Pointer(outputs[i]);
    if (value.use_count() != 1) value = std::make_shared<Value>();
    *value = std::move(results[i]);
  }
}

}  // namespace runnel::internal

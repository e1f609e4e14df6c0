#include "runtime/batch_rows.h"

#include <algorithm>

#include "runtime/boundary.h"
#include "runtime/outputs.h"

namespace runnel::internal {

BatchRows::BatchRows(std::span<const PartialShape> declared, Allocator* allocator)
    : allocator_(allocator) {
  for (const PartialShape& shape : declared)
    open_.push_back(!shape || (shape->rank() > 0 && (*shape)[0] < 0));
}

bool BatchRows::possible() const { return std::ranges::count(open_, true) > 0; }

int64_t BatchRows::Count(Tensors inputs) const {
  if (inputs.size() != open_.size()) return 0;
  int64_t rows = -1;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() == DType::kInvalid) return 0;
    if (!HasRows(inputs, i)) continue;
    if (rows >= 0 && rows != inputs[i].shape()[0]) return 0;
    rows = inputs[i].shape()[0];
  }
  return std::max<int64_t>(rows, 0);
}

bool BatchRows::Agree(Tensors a, Tensors b) const {
  for (size_t i = 0; i < a.size(); ++i) {
    const bool agree =
        HasRows(a, i) && HasRows(b, i)
            ? a[i].dtype() == b[i].dtype() &&
                  std::ranges::equal(a[i].shape().subspan(1), b[i].shape().subspan(1))
            : Identical(*TensorAccess::Get(a[i]), *TensorAccess::Get(b[i]));
    if (!agree) return false;
  }
  return true;
}

absl::StatusOr<std::vector<Tensor>> BatchRows::Join(std::span<const Tensors> requests) const {
  std::vector<Tensor> joined;
  for (size_t i = 0; i < open_.size(); ++i) {
    const bool has_rows = HasRows(requests[0], i);
    const std::span<const Tensors> parts = has_rows ? requests : requests.first(1);
    const DType dtype = parts[0][i].dtype();
    Shape shape(parts[0][i].shape());
    for (const Tensors part : parts.subspan(1)) shape[0] += part[i].shape()[0];
    ASSIGN_OR_RETURN(Value whole, Value::Allocate(dtype, std::move(shape), allocator_));
    std::byte* to = whole.data();
    for (const Tensors part : parts) {
      CopyElements(dtype, part[i].data(), to, static_cast<int64_t>(part[i].size()));
      to += part[i].bytes();
    }
    joined.push_back(TensorAccess::Wrap(std::move(whole)));
  }
  return joined;
}

bool BatchRows::AllHave(Tensors outputs, int64_t rows) {
  return std::ranges::all_of(outputs, [&](const Tensor& output) {
    return !output.shape().empty() && output.shape()[0] == rows;
  });
}

absl::Status BatchRows::Cut(Tensors joined, int64_t first, int64_t count, Tensors inputs,
                            std::vector<Tensor>& outputs) const {
  std::vector<Value> parts(joined.size());
  for (size_t i = 0; i < joined.size(); ++i) {
    const DType dtype = joined[i].dtype();
    Shape shape(joined[i].shape());
    const size_t row_bytes = joined[i].bytes() / std::exchange(shape[0], count);
    Value& part = parts[i];
    if (Value* const old = i < outputs.size() ? Reusable(outputs[i], inputs) : nullptr)
      part = std::move(*old);
    if (!part.exclusive() || part.dtype() != dtype || part.shape() != shape) {
      ASSIGN_OR_RETURN(part, Value::Allocate(dtype, std::move(shape), allocator_));
    }
    CopyElements(dtype, TensorAccess::Get(joined[i])->data() + first * row_bytes, part.data(),
                 part.size());
  }
  Deliver(parts, outputs);
  return absl::OkStatus();
}

}  // namespace runnel::internal

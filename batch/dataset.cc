#include "batch/dataset.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "batch/data_file.h"
#include "runtime/boundary.h"
#include "tensor_io/elements.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

using internal::Shape;
using internal::TensorAccess;
using internal::Value;

// A row of numbers may be a flattened image, and one number a list of one.
Tensor Fit(const Tensor& tensor, const TensorInfo& input) {
  if (!input.shape) return tensor;
  const Shape declared(std::span(*input.shape).subspan(1));
  const Shape shape(tensor.shape());
  if (Matches(declared, shape)) return tensor;
  if (shape.rank() <= 1 && std::ranges::count(declared, -1) <= 1) {
    std::vector<int64_t> sizes(declared.begin(), declared.end());
    double known = 1;
    for (const int64_t size : sizes) known *= static_cast<double>(size < 0 ? 1 : size);
    const auto count = static_cast<double>(tensor.size());
    const auto open = static_cast<int64_t>(known > 0 ? count / known : 0);
    std::ranges::replace(sizes, -1, open);
    if (count == (internal::IsFullyKnown(declared) ? known : known * static_cast<double>(open))) {
      return TensorAccess::Wrap(TensorAccess::Get(tensor)->View(tensor.dtype(), Shape(sizes)));
    }
  }
  io::Refuse("\"", input.name, "\" has shape ", io::ShapeText(tensor.shape()),
             " but the model takes ", declared, " for each sample");
}

// Copies `from` into the corner of a larger tensor of shape `room`. Recurses once a dimension.
void CopyPadded(DType dtype, const std::byte* from, const Shape& shape, std::byte* to,
                const Shape& room) {
  if (shape.rank() == 0 || shape.Sub(1) == room.Sub(1))
    return internal::CopyElements(dtype, from, to, shape.size());
  const auto bytes = [&](const Shape& whole) {
    return whole.size(1, whole.rank()) * internal::SizeOf(dtype);
  };
  for (int64_t i = 0; i < shape[0]; ++i) {
    CopyPadded(dtype, from + i * bytes(shape), shape.Sub(1), to + i * bytes(room), room.Sub(1));
  }
}

}  // namespace

void Dataset::Add(const std::filesystem::path& path, const std::vector<TensorInfo>& inputs) {
  for (const TensorInfo& input : inputs) {
    if (input.shape && input.shape->empty()) {
      io::Refuse("input \"", input.name,
                 "\" is a scalar, with no room for a batch; give it with --feed");
    }
  }
  const std::string head = DataFile(path, DataFile::kRead).Read(0, 64);
  const size_t first = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (head.starts_with(io::kNpyMagic)) {
    if (inputs.size() != 1)
      io::Refuse(path.string(), " holds one array, but ", inputs.size(),
                 " inputs need data; give each as NAME=FILE");
    sources_.push_back(OpenNpy(path, inputs[0]));
  } else if (head.find('\0') != std::string::npos && head[0] != '\xFF' && head[0] != '\xFE' &&
             head[0] != '\x1F') {
    io::Refuse(path.string(), " is not a .npy, CSV or JSON Lines file");
  } else if (path.extension() == ".jsonl" || (first != std::string::npos && head[first] == '{')) {
    sources_.push_back(OpenJsonLines(path, inputs));
  } else {
    sources_.push_back(OpenCsv(path, inputs));
  }
  if (sources_.back()->size() != size()) {
    io::Refuse(path.string(), " has ", sources_.back()->size(), " samples, but the first file has ",
               size());
  }
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
}

bool Dataset::ragged() const {
  return std::ranges::any_of(inputs_, [](const TensorInfo& input) {
    return !input.shape || std::count(input.shape->begin() + 1, input.shape->end(), -1) > 0;
  });
}

Sample Dataset::Read(int64_t sample) const {
  Sample all;
  for (const auto& source : sources_) {
    try {
      for (const Tensor& tensor : source->Read(sample))
        all.push_back(Fit(tensor, inputs_[all.size()]));
    } catch (const Error& error) {
      io::Refuse(source->Where(sample), ": ", error.what());
    }
  }
  return all;
}

std::string Dataset::Where(int64_t sample) const {
  return absl::StrJoin(sources_, " and ", [&](std::string* text, const auto& source) {
    *text += source->Where(sample);
  });
}

double CostOf(const Sample& sample) {
  double elements = 0;
  for (const Tensor& tensor : sample) elements += static_cast<double>(tensor.size());
  return elements;
}

std::vector<Tensor> Stack(std::span<const Sample> samples, std::span<const int64_t> chosen) {
  std::vector<Tensor> stacked;
  for (size_t input = 0; input < samples[0].size(); ++input) {
    const auto value = [&](int64_t sample) -> const Value& {
      return *TensorAccess::Get(samples[sample][input]);
    };
    Shape room = value(chosen[0]).shape();
    for (const int64_t sample : chosen) {
      const Shape& shape = value(sample).shape();
      if (shape.rank() != room.rank())
        io::Refuse("samples of shapes ", room, " and ", shape, " cannot share a batch");
      for (int axis = 0; axis < room.rank(); ++axis) room[axis] = std::max(room[axis], shape[axis]);
    }
    const DType dtype = value(chosen[0]).dtype();
    Value batch = internal::Unwrap(Value::Zeros(dtype, Shape{std::ssize(chosen)} + room));
    std::byte* to = batch.data();
    for (const int64_t sample : chosen) {
      CopyPadded(dtype, value(sample).data(), value(sample).shape(), to, room);
      to += room.size() * internal::SizeOf(dtype);
    }
    stacked.push_back(TensorAccess::Wrap(std::move(batch)));
  }
  return stacked;
}

Tensor RowOf(const Tensor& tensor, int64_t row) {
  const Value& value = *TensorAccess::Get(tensor);
  const Shape shape = value.shape().Sub(1);
  const auto offset = static_cast<int64_t>(row * shape.size() * internal::SizeOf(value.dtype()));
  return TensorAccess::Wrap(value.View(value.dtype(), shape, offset));
}

}  // namespace runnel::batch

#include "batch/dataset.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "batch/data_file.h"
#include "runtime/boundary.h"
#include "tensor_io/csv.h"
#include "tensor_io/elements.h"
#include "tensor_io/files.h"
#include "tensor_io/image_reader.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"
#include "tensor_io/tensor_file.h"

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
  if (const auto sizes = io::Unflatten(static_cast<int64_t>(tensor.size()), declared.dims());
      sizes && shape.rank() <= 1) {
    return TensorAccess::Wrap(TensorAccess::Get(tensor)->View(tensor.dtype(), Shape(*sizes)));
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

std::unique_ptr<const DataFile> InUtf8(std::unique_ptr<const DataFile> file,
                                       const std::string& stated) {
  const std::string encoding = io::EncodingOf(file->reader(), stated);
  if (encoding.empty()) return file;
  auto copy = std::make_unique<DataFile>(file->path(), DataFile::kTemporary);
  io::Within(file->name(), [&] {
    io::Transcode(file->reader(), encoding,
                  [&](std::string_view piece) { copy->Write(copy->size(), piece); });
  });
  return copy;
}

// A sentence may start with a brace too, but hardly with a quote after it.
bool StartsObject(std::string_view text) {
  return absl::ConsumePrefix(&text, "{") &&
         absl::StripLeadingAsciiWhitespace(text).starts_with('"');
}

std::unique_ptr<Source> Open(const std::filesystem::path& path, const Request& request) {
  constexpr int64_t kHeadBytes = 256;
  if (HoldsImages(path)) return OpenImages(path, request);
  auto file = std::make_unique<const DataFile>(path, DataFile::kRead);
  std::string head = file->Read(0, kHeadBytes);
  if (head.starts_with(io::kNpyMagic)) return OpenNpy(std::move(file), request);
  io::Within(file->name(), [&] { io::RefuseWrapped(head); });
  file = InUtf8(std::move(file), request.options.encoding);
  head = file->Read(0, kHeadBytes);
  if (head.find('\0') != std::string::npos) {
    io::Refuse(file->name(),
               " is not .npy, JSON Lines or delimited text in UTF-8; if it is text, give its "
               "--encoding");
  }
  head.erase(0, head.find_first_not_of(absl::StrCat(" \t\r\n", io::kUtf8Mark)));
  const std::string extension = io::Extension(path);
  const bool json = io::IsJson(head, extension, request.inputs);
  if (extension == ".jsonl" || (json && head.starts_with('{')))
    return OpenJsonLines(std::move(file), request);
  if (StartsObject(head)) {
    request.options.note(absl::StrCat(file->name(), " is read as JSON Lines, despite its name"));
    return OpenJsonLines(std::move(file), request);
  }
  if (json) {
    io::Refuse(file->name(),
               " looks like one JSON value; save it as JSON Lines, with an object on each line, or "
               "if it is plain text, as .txt");
  }
  return OpenTable(std::move(file), request);
}

}  // namespace

bool HoldsImages(const std::filesystem::path& path) {
  std::error_code ignored;
  return io::HasImageExtension(path) || std::filesystem::is_directory(path, ignored);
}

void Dataset::Add(const std::filesystem::path& path, const Request& request) {
  for (const TensorInfo& input : request.inputs) {
    if (input.shape && input.shape->empty()) {
      io::Refuse("input \"", input.name,
                 "\" is a scalar, with no room for a batch; give it with --feed");
    }
  }
  const Source& source = *sources_.emplace_back(Open(path, request));
  if (source.size() != size()) {
    io::Refuse(io::DisplayName(path), " has ", source.size(), " samples, but the first file has ",
               size());
  }
  if (source.size() == 0) request.options.note(io::DisplayName(path) + " has no samples");
  inputs_.insert(inputs_.end(), request.inputs.begin(), request.inputs.end());
  if (!request.keep.empty()) keeper_ = &source;
  images_ = images_ || (HoldsImages(path) && request.inputs[0].dtype != DType::kString);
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

Sample Dataset::Kept(int64_t sample) const try {
  return keeper_ != nullptr ? keeper_->Kept(sample) : Sample();
} catch (const Error& error) {
  io::Refuse(keeper_->Where(sample), ": ", error.what());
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

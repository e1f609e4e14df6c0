#include "formats/checkpoint/one_file.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "formats/tensor_decoder.h"
#include "proto/checkpoint.pb.h"

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;

absl::Status Damaged(std::string_view why) { return Failure(absl::StatusCode::kDataLoss, why); }

absl::Status AddFile(const FileSystem& system, const std::string& path,
                     std::map<std::string, proto::BundleEntryProto>& tensors,
                     CheckpointIndex& slices) {
  ASSIGN_OR_RETURN(const auto file, system.Open(path));
  ASSIGN_OR_RETURN(CheckpointIndex table, ParseCheckpointIndex(file->bytes()));
  proto::SavedTensorSlices list;
  if (!list.ParseFromString(table[""]) || !list.has_meta())
    return Damaged("it has no list of tensors");
  for (const auto& tensor : list.meta().tensor()) {
    if (tensor.slice().empty()) continue;
    proto::BundleEntryProto& entry = tensors[tensor.name()];
    entry.set_dtype(tensor.type());
    *entry.mutable_shape() = tensor.shape();
    entry.mutable_slices()->MergeFrom(tensor.slice());
  }
  // Only a slice's key starts with a zero byte.
  for (auto& [key, value] : table) {
    if (key.starts_with('\0')) slices[key] = std::move(value);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> FindOneFileCheckpoint(const FileSystem& system,
                                               const std::string& prefix) {
  std::error_code ignored;
  const fs::path path = fs::absolute(prefix, ignored);
  const std::string name = path.filename();
  if (system.IsFile(path)) {
    // One that is named like a checkpoint and is not whole should be reported, not passed over.
    const auto file = system.Open(path);
    if (absl::StrContains(name, "ckpt") ||
        (file.ok() && (*file)->bytes().ends_with(kCheckpointMagic)))
      return {prefix};
  }
  std::vector<std::string> shards;
  for (const fs::path& beside :
       system.List(path.parent_path(), /*deep=*/false).value_or(std::vector<fs::path>())) {
    constexpr size_t kDigits = 5;
    const std::string other = beside.filename();
    std::string_view rest = other;
    if (int count = 0; absl::ConsumePrefix(&rest, name + "-00000-of-") && rest.size() == kDigits &&
                       absl::SimpleAtoi(rest, &count)) {
      for (int i = 0; i < count; ++i)
        shards.push_back(absl::StrFormat("%s-%05d-of-%05d", prefix, i, count));
      break;
    }
  }
  return shards;
}

absl::StatusOr<CheckpointIndex> IndexOneFileCheckpoint(const FileSystem& system,
                                                       std::span<const std::string> files) {
  std::map<std::string, proto::BundleEntryProto> tensors;
  CheckpointIndex index;
  for (const std::string& path : files) {
    if (const absl::Status status = AddFile(system, path, tensors, index); !status.ok())
      return Within(status, path);
  }
  for (const auto& [name, entry] : tensors) index[name] = entry.SerializeAsString();
  return index;
}

absl::StatusOr<Value> DecodeOneFileSlice(std::string_view stored, DType dtype, const Shape& shape,
                                         Allocator* allocator) {
  proto::SavedTensorSlices message;
  if (!message.ParseFromString(stored)) return Damaged("a stored slice is damaged");
  proto::TensorProto& tensor = *message.mutable_data()->mutable_data();
  tensor.set_dtype(static_cast<proto::DataType>(dtype));
  tensor.clear_tensor_shape();
  for (const int64_t size : shape) tensor.mutable_tensor_shape()->add_dim()->set_size(size);
  ASSIGN_OR_RETURN(const Value value, TensorDecoder(/*padding_budget=*/0).Decode(tensor));
  return value.Copy(allocator);
}

}  // namespace runnel::internal

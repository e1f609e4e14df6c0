#include "formats/checkpoint/writer.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "absl/strings/str_format.h"
#include "core/durable_file.h"
#include "formats/checkpoint/index.h"
#include "formats/checkpoint/tensor_slice.h"
#include "proto/checkpoint.pb.h"

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;

using Entry = proto::BundleEntryProto;

std::string DataFile(const std::string& prefix, int shards) {
  return absl::StrFormat("%s.data-00000-of-%05d", prefix, shards);
}

Entry Describe(DType dtype, const Shape& shape) {
  Entry entry;
  entry.set_dtype(static_cast<proto::DataType>(dtype));
  proto::TensorShapeProto& dims = *entry.mutable_shape();
  for (const int64_t size : shape) dims.add_dim()->set_size(size);
  return entry;
}

// The content of a checkpoint whose tensors are all in its first shard.
class Bundle {
 public:
  absl::Status Add(const SavedTensor& tensor) {
    const Value& value = tensor.value;
    if (value.dtype() == DType::kResource || value.dtype() == DType::kVariant) {
      return Unsupported("a ", value.dtype(), " cannot be saved");
    }
    if (tensor.shape_and_slice.empty()) return Store(tensor.name, value);
    Shape whole;
    ASSIGN_OR_RETURN(const TensorSlice slice, TensorSlice::Parse(tensor.shape_and_slice, whole));
    ASSIGN_OR_RETURN(const TensorSlice resolved, slice.Resolve(whole));
    if (resolved.lengths != value.shape())
      return Invalid("it is ", value.shape(), " but its slice is ", resolved.lengths);
    if (resolved.lengths == whole) return Store(tensor.name, value);
    Entry& entry = entries_.try_emplace(tensor.name, Describe(value.dtype(), whole)).first->second;
    proto::TensorSliceProto& stored = *entry.add_slices();
    for (int axis = 0; axis < whole.rank(); ++axis) {
      auto& extent = *stored.add_extent();
      extent.set_start(slice.starts[axis]);
      if (slice.lengths[axis] != TensorSlice::kWhole) extent.set_length(slice.lengths[axis]);
    }
    return Store(slice.Key(tensor.name), value);
  }

  std::span<const std::string_view> data() const { return parts_; }

  std::string Index(int shards) const {
    proto::BundleHeaderProto header;
    header.set_num_shards(shards);
    header.mutable_version()->set_producer(1);
    std::map<std::string, std::string> encoded = {{"", header.SerializeAsString()}};
    for (const auto& [key, entry] : entries_) encoded[key] = entry.SerializeAsString();
    return EncodeCheckpointIndex(encoded);
  }

 private:
  absl::Status Store(const std::string& key, const Value& value) {
    if (key.empty() || entries_.contains(key)) return Invalid("its name is empty or is used twice");
    std::string_view bytes(value.data<char>(), value.bytes());
    const absl::crc32c_t crc =
        value.dtype() == DType::kString ? EncodeStrings(value, bytes) : absl::ComputeCrc32c(bytes);
    // Aligned, so that a reader can use the mapped file in place.
    static constexpr char kZeros[kAlignment] = {};
    const int64_t offset = RoundUp(size_, kAlignment);
    parts_.insert(parts_.end(), {std::string_view(kZeros, offset - size_), bytes});
    size_ = offset + std::ssize(bytes);
    Entry& entry = entries_[key] = Describe(value.dtype(), value.shape());
    entry.set_offset(offset);
    entry.set_size(std::ssize(bytes));
    entry.set_crc32c(MaskedCrc(crc));
    return absl::OkStatus();
  }

  // See DecodeStrings() in checkpoint.cc.
  absl::crc32c_t EncodeStrings(const Value& value, std::string_view& bytes) {
    std::string& encoded = strings_.emplace_back();
    std::string lengths;
    for (const std::string& element : value.elements<std::string>()) {
      AppendVarint(element.size(), encoded);
      AppendFixed32(element.size(), lengths);
    }
    const size_t varints = encoded.size();
    const absl::crc32c_t of_lengths = absl::ComputeCrc32c(lengths);
    AppendFixed32(MaskedCrc(of_lengths), encoded);
    for (const std::string& element : value.elements<std::string>()) encoded += element;
    bytes = encoded;
    return absl::ExtendCrc32c(of_lengths, bytes.substr(varints));
  }

  std::map<std::string, Entry> entries_;
  std::deque<std::string> strings_;
  std::vector<std::string_view> parts_;
  int64_t size_ = 0;
};

void RemoveDataFiles(const fs::path& prefix, const fs::path& but) {
  const std::string start = prefix.filename().string() + ".data-";
  std::error_code ignored;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(prefix.parent_path() / ".", ignored)) {
    const fs::path name = entry.path().filename();
    if (name.string().starts_with(start) && name != but.filename()) fs::remove(entry, ignored);
  }
}

}  // namespace

// A checkpoint is two files, and only one can be renamed at a time. But the index names its data by
// the number of shards, so the data goes under a number that the earlier save does not use, and
// replacing the index is the commit. A link then gives the data its usual name back.
absl::Status WriteCheckpoint(const std::string& prefix, std::span<const SavedTensor> tensors) {
  Bundle bundle;
  for (const SavedTensor& tensor : tensors) {
    if (const absl::Status added = bundle.Add(tensor); !added.ok())
      return Within(added, "tensor \"", tensor.name, "\"");
  }
  std::error_code error;
  int shards = 1;
  while (fs::exists(DataFile(prefix, shards), error)) ++shards;
  const std::string data = DataFile(prefix, shards);
  RETURN_IF_ERROR(WriteDurably(data, bundle.data()));
  RETURN_IF_ERROR(WriteDurably(prefix + ".index", bundle.Index(shards)));
  RemoveDataFiles(prefix, data);
  if (shards == 1) return absl::OkStatus();
  fs::create_hard_link(data, DataFile(prefix, 1), error);
  if (!error && WriteDurably(prefix + ".index", bundle.Index(1)).ok()) fs::remove(data, error);
  return absl::OkStatus();
}

}  // namespace runnel::internal

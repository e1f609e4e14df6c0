#include "formats/checkpoint/reader.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "formats/checkpoint/one_file.h"
#include "formats/checkpoint/tensor_slice.h"
#include "proto/checkpoint.pb.h"

namespace runnel::internal {
namespace {

// Smaller tensors are copied: they gain the alignment of vectors, and do not keep a file mapped.
constexpr size_t kMinMappedBytes = 64 << 10;

template <class... Parts>
absl::Status Damaged(const Parts&... parts) {
  return Failure(absl::StatusCode::kDataLoss, parts...);
}

absl::StatusOr<Shape> ShapeOf(const proto::BundleEntryProto& entry) {
  const auto dtype = static_cast<DType>(entry.dtype());
  if (dtype == DType::kResource || dtype == DType::kVariant) {
    return Unsupported("a saved ", dtype, " is not supported");
  }
  Shape shape;
  for (const auto& dim : entry.shape().dim()) shape.Append(dim.size());
  RETURN_IF_ERROR(CheckShape(dtype, shape));
  return shape;
}

TensorSlice SliceOf(const proto::TensorSliceProto& stored) {
  TensorSlice slice;
  for (const auto& extent : stored.extent()) {
    slice.starts.push_back(extent.start());
    slice.lengths.Append(extent.has_length() ? extent.length() : TensorSlice::kWhole);
  }
  return slice;
}

absl::Status Verify(absl::crc32c_t computed, uint32_t stored) {
  if (MaskedCrc(computed) == stored) return absl::OkStatus();
  return Damaged("the checksum is wrong, so the file is damaged; copy it again");
}

// Strings are stored as their lengths in varints, a checksum of those, and their bytes. The entry's
// checksum takes each length as 32 bits.
absl::StatusOr<Value> DecodeStrings(std::string_view bytes, const Shape& shape, uint32_t checksum,
                                    Allocator* allocator) {
  const auto malformed = [] { return Damaged("the lengths of its strings are damaged"); };
  if (shape.size() > std::ssize(bytes)) return malformed();
  std::vector<uint32_t> lengths(shape.size());
  for (uint32_t& length : lengths) {
    const std::optional<uint64_t> wide = ConsumeVarint(bytes);
    if (!wide || !std::in_range<uint32_t>(*wide)) return malformed();
    length = static_cast<uint32_t>(*wide);
  }
  const absl::crc32c_t of_lengths = absl::ComputeCrc32c(
      {reinterpret_cast<const char*>(lengths.data()), lengths.size() * sizeof(uint32_t)});
  RETURN_IF_ERROR(Verify(absl::ExtendCrc32c(of_lengths, bytes), checksum));
  if (bytes.size() < sizeof(uint32_t)) return malformed();
  bytes.remove_prefix(sizeof(uint32_t));

  ASSIGN_OR_RETURN(Value value, Value::Allocate(DType::kString, shape, allocator));
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] > bytes.size()) return malformed();
    value.data<std::string>()[i] = bytes.substr(0, lengths[i]);
    bytes.remove_prefix(lengths[i]);
  }
  return value;
}

absl::StatusOr<Value> Decode(const proto::BundleEntryProto& entry,
                             const std::shared_ptr<const MappedFile>& shard, bool copies,
                             Allocator* allocator) {
  const auto dtype = static_cast<DType>(entry.dtype());
  ASSIGN_OR_RETURN(const Shape shape, ShapeOf(entry));
  const int64_t available = std::ssize(shard->bytes());
  if (entry.offset() < 0 || entry.size() < 0 || entry.size() > available - entry.offset()) {
    return Damaged("the file is truncated: it has ", available, " bytes, but the tensor has ",
                   entry.size(), " from byte ", entry.offset());
  }
  const std::string_view bytes = shard->bytes().substr(entry.offset(), entry.size());
  if (dtype == DType::kString) return DecodeStrings(bytes, shape, entry.crc32c(), allocator);
  if (bytes.size() != shape.size() * SizeOf(dtype)) {
    return Damaged("a ", dtype, shape, " tensor cannot have ", bytes.size(), " bytes");
  }
  RETURN_IF_ERROR(Verify(absl::ComputeCrc32c(bytes), entry.crc32c()));

  const bool aligned = entry.offset() % SizeOf(dtype) == 0;
  if (!copies && bytes.size() >= kMinMappedBytes && aligned && dtype != DType::kBool) {
    shard->Evict(bytes);  // Verifying has read it all.
    return Value::Mapped(dtype, shape, bytes.data(), shard);
  }
  ASSIGN_OR_RETURN(Value copy, Value::Borrow(dtype, shape, bytes.data()).Copy(allocator));
  shard->Evict(bytes);
  if (dtype == DType::kBool) {
    for (uint8_t& byte : copy.elements<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
  return copy;
}

// A stored slice with its elements.
struct Piece {
  TensorSlice slice;
  Value value;
};

absl::StatusOr<Value> Assemble(std::span<const Piece> pieces, DType dtype,
                               const TensorSlice& wanted, Allocator* allocator) {
  int64_t missing = wanted.lengths.size();
  for (const Piece& piece : pieces) {
    if (piece.slice == wanted) return piece.value;
    missing -= Intersect(piece.slice, wanted).lengths.size();
  }
  if (missing != 0) return Damaged("its stored slices do not cover it exactly");
  ASSIGN_OR_RETURN(Value value, Value::Zeros(dtype, wanted.lengths, allocator));
  for (const Piece& piece : pieces) CopyOverlap(piece.value, piece.slice, value, wanted);
  return value;
}

}  // namespace

bool Checkpoint::Exists(const FileSystem& system, const std::string& prefix) {
  return system.IsFile(prefix + ".index") || !FindOneFileCheckpoint(system, prefix).empty();
}

absl::StatusOr<Checkpoint> Checkpoint::Open(std::string prefix, const FileAccess* files,
                                            Allocator* allocator) {
  RETURN_IF_ERROR(files->CheckReadable(prefix));
  Checkpoint checkpoint;
  checkpoint.prefix_ = std::move(prefix);
  checkpoint.files_ = files;
  checkpoint.allocator_ = allocator;
  const FileSystem& system = files->system;
  const std::string path = checkpoint.prefix_ + ".index";
  std::vector<std::string> one_file;
  if (!system.IsFile(path)) one_file = FindOneFileCheckpoint(system, checkpoint.prefix_);
  checkpoint.one_file_ = !one_file.empty();
  if (checkpoint.one_file_) {
    ASSIGN_OR_RETURN(checkpoint.index_, IndexOneFileCheckpoint(system, one_file));
    return checkpoint;
  }
  ASSIGN_OR_RETURN(const auto file, checkpoint.Map(path));
  absl::StatusOr<CheckpointIndex> index = ParseCheckpointIndex(file->bytes());
  if (!index.ok()) return Within(index.status(), path);

  proto::BundleHeaderProto header;
  if (!index->contains("") || !header.ParseFromString(index->at(""))) {
    return Damaged(path, " has no header");
  }
  if (header.endianness() != 0) return Unsupported(path, " is from a big-endian machine");
  checkpoint.shard_count_ = header.num_shards();
  checkpoint.index_ = *std::move(index);
  return checkpoint;
}

absl::StatusOr<std::shared_ptr<const MappedFile>> Checkpoint::Map(const std::string& path) {
  std::shared_ptr<const MappedFile>& file = mapped_[path];
  if (file == nullptr) {
    ASSIGN_OR_RETURN(file, files_->system.Open(path));
  }
  return file;
}

absl::StatusOr<std::string_view> Checkpoint::Stored(std::string_view key) const {
  if (const auto found = index_.find(key); found != index_.end()) return found->second;
  return Failure(absl::StatusCode::kNotFound, "it is not in ", prefix_, one_file_ ? "" : ".index");
}

absl::StatusOr<Checkpoint::Entry> Checkpoint::Find(std::string_view key) const {
  ASSIGN_OR_RETURN(const std::string_view stored, Stored(key));
  Entry entry;
  if (!entry.ParseFromString(stored)) return Damaged("the index of ", prefix_, " is damaged");
  return entry;
}

absl::StatusOr<Value> Checkpoint::ReadStored(const Entry& entry) {
  const std::string path =
      absl::StrFormat("%s.data-%05d-of-%05d", prefix_, entry.shard_id(), shard_count_);
  ASSIGN_OR_RETURN(const auto shard, Map(path));
  absl::StatusOr<Value> value = Decode(entry, shard, files_->copies, allocator_);
  if (value.ok()) return value;
  if (shard->bytes().starts_with("version https://git-lfs")) {
    return Invalid(path, " is a Git LFS pointer; run \"git lfs pull\"");
  }
  return Within(value.status(), path);
}

absl::StatusOr<Value> Checkpoint::ReadSlice(std::string_view key, DType dtype, const Shape& shape) {
  if (one_file_) {
    ASSIGN_OR_RETURN(const std::string_view stored, Stored(key));
    return DecodeOneFileSlice(stored, dtype, shape, allocator_);
  }
  ASSIGN_OR_RETURN(const Entry part, Find(key));
  ASSIGN_OR_RETURN(Value value, ReadStored(part));
  if (value.dtype() != dtype || value.shape() != shape)
    return Damaged("a stored slice does not match its description");
  return value;
}

absl::StatusOr<Value> Checkpoint::Read(std::string_view name, std::string_view shape_and_slice) {
  ASSIGN_OR_RETURN(const Entry entry, Find(name));
  ASSIGN_OR_RETURN(const Shape whole, ShapeOf(entry));
  const auto dtype = static_cast<DType>(entry.dtype());
  const TensorSlice all{Dims(whole.rank()), whole};
  TensorSlice wanted = all;
  if (!shape_and_slice.empty()) {
    Shape expected;
    ASSIGN_OR_RETURN(wanted, TensorSlice::Parse(shape_and_slice, expected));
    if (expected != whole) return Invalid("it was saved as ", whole, ", not ", expected);
    ASSIGN_OR_RETURN(wanted, wanted.Resolve(whole));
  }

  std::vector<Piece> pieces;
  if (entry.slices().empty()) {
    ASSIGN_OR_RETURN(Value value, ReadStored(entry));
    pieces.push_back({all, std::move(value)});
  }
  std::set<std::string> seen;
  for (const proto::TensorSliceProto& stored : entry.slices()) {
    ASSIGN_OR_RETURN(TensorSlice slice, SliceOf(stored).Resolve(whole));
    const std::string key = SliceOf(stored).Key(name);
    if (Intersect(slice, wanted).lengths.size() == 0 || !seen.insert(key).second) continue;
    ASSIGN_OR_RETURN(Value value, ReadSlice(key, dtype, slice.lengths));
    pieces.push_back({std::move(slice), std::move(value)});
  }
  return Assemble(pieces, dtype, wanted, allocator_);
}

}  // namespace runnel::internal

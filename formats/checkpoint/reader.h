#ifndef RUNNEL_FORMATS_CHECKPOINT_READER_H_
#define RUNNEL_FORMATS_CHECKPOINT_READER_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/file_access.h"
#include "core/mapped_file.h"
#include "core/value.h"
#include "formats/checkpoint/index.h"

namespace runnel::proto {
class BundleEntryProto;
}  // namespace runnel::proto

namespace runnel::internal {

// Reads a checkpoint in TensorFlow's tensor-bundle format: PREFIX.index, and the shards
// PREFIX.data-00000-of-00002 and so on. Or else one in the one-file format. Every tensor's
// checksum is verified.
class Checkpoint {
 public:
  static bool Exists(const FileSystem& system, const std::string& prefix);

  // Fails unless `files` allows `prefix`. It outlives the Checkpoint, as does `allocator`
  // unless that is null.
  static absl::StatusOr<Checkpoint> Open(std::string prefix, const FileAccess* files,
                                         Allocator* allocator);

  // The tensor `name`: all of it if `shape_and_slice` is empty, else as TensorSlice::Parse() says.
  // A large result refers to the mapped shard, unless FileAccess::copies is set. It may outlive
  // the Checkpoint.
  absl::StatusOr<Value> Read(std::string_view name, std::string_view shape_and_slice);

 private:
  using Entry = proto::BundleEntryProto;

  Checkpoint() = default;

  absl::StatusOr<std::shared_ptr<const MappedFile>> Map(const std::string& path);
  absl::StatusOr<std::string_view> Stored(std::string_view key) const;
  absl::StatusOr<Entry> Find(std::string_view key) const;
  absl::StatusOr<Value> ReadStored(const Entry& entry);
  absl::StatusOr<Value> ReadSlice(std::string_view key, DType dtype, const Shape& shape);

  std::string prefix_;
  const FileAccess* files_ = nullptr;
  Allocator* allocator_ = nullptr;
  CheckpointIndex index_;
  int shard_count_ = 0;
  bool one_file_ = false;
  std::map<std::string, std::shared_ptr<const MappedFile>> mapped_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_CHECKPOINT_READER_H_

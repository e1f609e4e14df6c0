// TensorFlow's first checkpoint format, whose table holds the elements too. The file is PREFIX
// itself, or else there are shards: PREFIX-00000-of-00002 and so on.

#ifndef RUNNEL_FORMATS_CHECKPOINT_ONE_FILE_H_
#define RUNNEL_FORMATS_CHECKPOINT_ONE_FILE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file_system.h"
#include "core/value.h"
#include "formats/checkpoint/index.h"

namespace runnel::internal {

// The files of such a checkpoint, or none if there is none at `prefix`.
std::vector<std::string> FindOneFileCheckpoint(const FileSystem& system, const std::string& prefix);

// The files' tensors as a tensor bundle's index lists them, each in slices. Under a slice's key is
// what DecodeOneFileSlice() takes.
absl::StatusOr<CheckpointIndex> IndexOneFileCheckpoint(const FileSystem& system,
                                                       std::span<const std::string> files);

absl::StatusOr<Value> DecodeOneFileSlice(std::string_view stored, DType dtype, const Shape& shape,
                                         Allocator* allocator);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_CHECKPOINT_ONE_FILE_H_

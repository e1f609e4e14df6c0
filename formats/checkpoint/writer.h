#ifndef RUNNEL_FORMATS_CHECKPOINT_WRITER_H_
#define RUNNEL_FORMATS_CHECKPOINT_WRITER_H_

#include <span>
#include <string>

#include "core/status.h"
#include "core/value.h"

namespace runnel::internal {

// `shape_and_slice` is as in Checkpoint::Read().
struct SavedTensor {
  std::string name;
  std::string shape_and_slice;
  Value value;
};

// Writes a checkpoint in TensorFlow's tensor-bundle format. Whatever stops it, the checkpoint that
// was at `prefix` before, or the new one, is there whole.
absl::Status WriteCheckpoint(const std::string& prefix, std::span<const SavedTensor> tensors);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_CHECKPOINT_WRITER_H_

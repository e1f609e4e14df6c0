#ifndef RUNNEL_KERNELS_STATE_CHECKPOINT_WRITER_H_
#define RUNNEL_KERNELS_STATE_CHECKPOINT_WRITER_H_

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/status.h"
#include "core/value.h"
#include "kernels/environment.h"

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

// Where a Session's SaveV2 ops put their tensors, since a model may not write files itself.
struct SaveTray final : Object {
  static SaveTray& Of(Environment& environment);

  std::mutex saving;  // Held by the host for the whole of a save.
  std::mutex mutex;
  std::optional<std::vector<SavedTensor>> tensors;  // Set only while the host saves.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_CHECKPOINT_WRITER_H_

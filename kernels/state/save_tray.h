#ifndef RUNNEL_KERNELS_STATE_SAVE_TRAY_H_
#define RUNNEL_KERNELS_STATE_SAVE_TRAY_H_

#include <mutex>
#include <optional>
#include <vector>

#include "formats/checkpoint/writer.h"
#include "kernels/environment.h"

namespace runnel::internal {

// Where a Session's SaveV2 ops put their tensors, since a model may not write files itself.
struct SaveTray final : Object {
  static SaveTray& Of(Environment& environment);

  std::mutex saving;  // Held by the host for the whole of a save.
  std::mutex mutex;
  std::optional<std::vector<SavedTensor>> tensors;  // Guarded by `mutex`. Set only during a save.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_SAVE_TRAY_H_

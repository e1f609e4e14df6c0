#ifndef RUNNEL_RUNTIME_SAVE_H_
#define RUNNEL_RUNTIME_SAVE_H_

#include <filesystem>
#include <span>
#include <string>

#include "formats/checkpoint/writer.h"
#include "runtime/session_state.h"

namespace runnel::internal {

// See Session::Save(). `extras` go into the same checkpoint, so they are as atomic as the rest.
absl::Status Save(SessionState& session, const std::filesystem::path& folder,
                  std::span<const SavedTensor> extras = {});

// The prefix of the checkpoint that `path` stands for; see Session::Restore().
absl::StatusOr<std::string> FindCheckpoint(const std::filesystem::path& path);

absl::Status Restore(SessionState& session, const std::string& prefix);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SAVE_H_

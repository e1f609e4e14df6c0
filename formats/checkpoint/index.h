// The container of a checkpoint's index: a sorted table in LevelDB's format.

#ifndef RUNNEL_FORMATS_CHECKPOINT_INDEX_H_
#define RUNNEL_FORMATS_CHECKPOINT_INDEX_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/crc/crc32c.h"
#include "core/status.h"

namespace runnel::internal {

using CheckpointIndex = absl::flat_hash_map<std::string, std::string>;

// What each such table ends with.
inline constexpr std::string_view kCheckpointMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

// Every key and value in the table `file`, with each block's checksum verified.
absl::StatusOr<CheckpointIndex> ParseCheckpointIndex(std::string_view file);

// The table of `entries`, which are not empty.
std::string EncodeCheckpointIndex(const std::map<std::string, std::string>& entries);

// A checksum as checkpoints store it.
uint32_t MaskedCrc(absl::crc32c_t crc);

// Removes a variable-length integer from the front of `bytes`.
std::optional<uint64_t> ConsumeVarint(std::string_view& bytes);
void AppendVarint(uint64_t value, std::string& bytes);
void AppendFixed32(uint32_t value, std::string& bytes);

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_CHECKPOINT_INDEX_H_

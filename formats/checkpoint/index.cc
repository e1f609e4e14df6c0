#include "formats/checkpoint/index.h"

#include <snappy.h>

#include <bit>
#include <cstring>

#include "absl/functional/function_ref.h"

namespace runnel::internal {
namespace {

constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // After each block: its compression, and a checksum.
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;

// Compression and shared key prefixes shrink a real index a few times. Bounding what they expand to
// bounds the time and memory that any file takes.
constexpr size_t kMaxExpansion = 256;

absl::Status Damaged(std::string_view why) {
  return Failure(absl::StatusCode::kDataLoss, "the index is damaged: ", why);
}

uint32_t Fixed32(const char* bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

class TableReader {
 public:
  using Visitor = absl::FunctionRef<absl::Status(const std::string& key, std::string_view value)>;

  explicit TableReader(std::string_view file) : file_(file), budget_(file.size() * kMaxExpansion) {}

  // Visits the entries of the block whose offset and size are at the front of `handle`.
  absl::Status ForEachEntry(std::string_view handle, Visitor visit) {
    ASSIGN_OR_RETURN(const std::string block, ReadBlock(handle));
    // The block ends with offsets for binary search, and their number.
    constexpr size_t kWord = sizeof(uint32_t);
    if (block.size() < kWord) return Damaged("a block is too short");
    const size_t tail = (size_t{Fixed32(block.data() + block.size() - kWord)} + 1) * kWord;
    if (tail > block.size()) return Damaged("a block is too short");

    std::string key;
    for (std::string_view rest(block.data(), block.size() - tail); !rest.empty();) {
      const std::optional<uint64_t> shared = ConsumeVarint(rest);
      const std::optional<uint64_t> added = ConsumeVarint(rest);
      const std::optional<uint64_t> value_size = ConsumeVarint(rest);
      if (!shared || !added || !value_size || *shared > key.size() || *added > rest.size() ||
          *value_size > rest.size() - *added) {
        return Damaged("an entry runs past its block");
      }
      RETURN_IF_ERROR(Spend(*shared));
      key.resize(*shared);
      key += rest.substr(0, *added);
      RETURN_IF_ERROR(visit(key, rest.substr(*added, *value_size)));
      rest.remove_prefix(*added + *value_size);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::string> ReadBlock(std::string_view handle) {
    const std::optional<uint64_t> offset = ConsumeVarint(handle);
    const std::optional<uint64_t> size = ConsumeVarint(handle);
    const size_t limit = file_.size() - kTrailerBytes;
    if (!offset || !size || *offset > limit || *size > limit - *offset) {
      return Damaged("a block lies outside the file");
    }
    RETURN_IF_ERROR(Spend(*size));
    const char* data = file_.data() + *offset;
    if (MaskedCrc(absl::ComputeCrc32c({data, *size + 1})) != Fixed32(data + *size + 1)) {
      return Damaged("a block's checksum is wrong");
    }
    if (data[*size] == kUncompressed) return std::string(data, *size);
    size_t length = 0;
    if (data[*size] != kSnappy || !snappy::GetUncompressedLength(data, *size, &length)) {
      return Damaged("a block's compression is unknown");
    }
    RETURN_IF_ERROR(Spend(length));
    std::string block(length, '\0');
    if (!snappy::RawUncompress(data, *size, block.data()))
      return Damaged("a block does not unpack");
    return block;
  }

  absl::Status Spend(size_t bytes) {
    if (bytes > budget_) return Damaged("it expands beyond all reason");
    budget_ -= bytes;
    return absl::OkStatus();
  }

  std::string_view file_;
  size_t budget_;
};

}  // namespace

uint32_t MaskedCrc(absl::crc32c_t crc) {
  constexpr uint32_t kMaskDelta = 0xA282EAD8;
  return std::rotr(static_cast<uint32_t>(crc), 15) + kMaskDelta;
}

std::optional<uint64_t> ConsumeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void AppendVarint(uint64_t value, std::string& bytes) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void AppendFixed32(uint32_t value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::string EncodeCheckpointIndex(const std::map<std::string, std::string>& entries) {
  std::string file;
  // Returns the block's handle. No key shares a prefix, so each is a point for binary search.
  const auto append_block = [&](const std::map<std::string, std::string>& block_entries) {
    std::string block;
    std::string offsets;
    for (const auto& [key, value] : block_entries) {
      AppendFixed32(block.size(), offsets);
      for (const size_t size : {size_t{0}, key.size(), value.size()}) AppendVarint(size, block);
      absl::StrAppend(&block, key, value);
    }
    if (offsets.empty()) AppendFixed32(0, offsets);
    AppendFixed32(offsets.size() / sizeof(uint32_t), block += offsets);
    std::string handle;
    AppendVarint(file.size(), handle);
    AppendVarint(block.size(), handle);
    block += kUncompressed;
    AppendFixed32(MaskedCrc(absl::ComputeCrc32c(block)), file += block);
    return handle;
  };
  const std::string data = append_block(entries);
  std::string footer = append_block({});
  footer += append_block({{entries.rbegin()->first, data}});
  footer.resize(kFooterBytes - kCheckpointMagic.size());
  return absl::StrCat(file, footer, kCheckpointMagic);
}

absl::StatusOr<CheckpointIndex> ParseCheckpointIndex(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) {
    return Invalid("the index is a Git LFS pointer; run \"git lfs pull\"");
  }
  if (file.size() < kFooterBytes || !file.ends_with(kCheckpointMagic)) {
    return Damaged("it is truncated, or is not a checkpoint's");
  }
  // The footer locates a block of metadata, and then the block that locates all the others.
  std::string_view footer = file.substr(file.size() - kFooterBytes);
  ConsumeVarint(footer);
  ConsumeVarint(footer);

  CheckpointIndex index;
  TableReader reader(file);
  RETURN_IF_ERROR(reader.ForEachEntry(footer, [&](const std::string&, std::string_view handle) {
    return reader.ForEachEntry(handle, [&](const std::string& key, std::string_view value) {
      index.emplace(key, value);
      return absl::OkStatus();
    });
  }));
  return index;
}

}  // namespace runnel::internal

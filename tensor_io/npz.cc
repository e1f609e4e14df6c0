#include "tensor_io/npz.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "tensor_io/npy.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

[[noreturn]] void Damaged() { Refuse("the zip archive is truncated or damaged"); }

// Reads the fields of a zip record in order.
class Record {
 public:
  Record(std::string_view archive, uint64_t offset) : rest_(archive) { Bytes(offset); }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) Damaged();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t Integer(size_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, Bytes(bytes).data(), bytes);
    return value;
  }

  Record& Skip(uint64_t count) {
    Bytes(count);
    return *this;
  }

  bool Starts(std::string_view magic) const { return rest_.starts_with(magic); }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// A 32-bit field with this value has its real one in a zip64 record.
constexpr uint64_t kInZip64 = 0xFFFFFFFF;

uint64_t DirectoryOffset(std::string_view archive) {
  const size_t end = archive.rfind("PK\x05\x06");
  const uint64_t offset = Record(archive, end).Skip(16).Integer(4);
  if (offset != kInZip64) return offset;
  return Record(archive, archive.rfind("PK\x06\x06", end)).Skip(48).Integer(8);
}

// The output grows only as data comes, so a false size costs nothing.
std::string Inflate(std::string_view packed, uint64_t size) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup ender = [&stream] { inflateEnd(&stream); };
  std::string bytes;
  char chunk[1 << 16];
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())) + stream.total_in;
    stream.avail_in =
        std::min<size_t>(packed.size() - stream.total_in, std::numeric_limits<uInt>::max());
    stream.next_out = reinterpret_cast<Bytef*>(chunk);
    stream.avail_out = sizeof(chunk);
    status = inflate(&stream, Z_NO_FLUSH);
    if ((status != Z_OK && status != Z_STREAM_END) || stream.total_out > size) Damaged();
    bytes.append(chunk, sizeof(chunk) - stream.avail_out);
  }
  return bytes;
}

}  // namespace

NpzArchive::NpzArchive(std::string_view bytes) : bytes_(bytes) {
  constexpr uint64_t kZip64Tag = 1;
  constexpr uint64_t kLocalNameOffset = 30;
  Record entry(bytes, DirectoryOffset(bytes));
  while (entry.Starts("PK\x01\x02")) {
    Member member{.method = entry.Skip(10).Integer(2),
                  .crc = entry.Skip(4).Integer(4),
                  .packed_size = entry.Integer(4),
                  .size = entry.Integer(4)};
    const uint64_t name_size = entry.Integer(2);
    const uint64_t extras_size = entry.Integer(2);
    const uint64_t comment_size = entry.Integer(2);
    member.offset = entry.Skip(8).Integer(4);
    std::string_view name = entry.Bytes(name_size);
    for (Record extras(entry.Bytes(extras_size), 0); !extras.done();) {
      const uint64_t tag = extras.Integer(2);
      Record extra(extras.Bytes(extras.Integer(2)), 0);
      for (uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
        if (tag == kZip64Tag && *field == kInZip64) *field = extra.Integer(8);
      }
    }
    entry.Skip(comment_size);
    if (Record(bytes, member.offset).Skip(kLocalNameOffset).Bytes(name_size) != name) Damaged();
    // Appending to an archive repeats a name, and NumPy reads the last.
    if (absl::ConsumeSuffix(&name, ".npy")) members_.insert_or_assign(std::string(name), member);
  }
  if (!entry.Starts("PK\x05\x06") && !entry.Starts("PK\x06\x06")) Damaged();
  if (members_.empty()) Refuse("the zip archive holds no NumPy array; save a spreadsheet as CSV");
}

std::vector<std::string> NpzArchive::Names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& [name, member] : members_) names.push_back(name);
  return names;
}

Tensor NpzArchive::Read(const std::string& name) const {
  constexpr uint64_t kStored = 0;
  const Member& member = members_.at(name);
  Record local(bytes_, member.offset);
  const uint64_t name_size = local.Skip(26).Integer(2);
  const uint64_t extras_size = local.Integer(2);
  std::string_view data = local.Skip(name_size + extras_size).Bytes(member.packed_size);
  std::string inflated;
  if (member.method == Z_DEFLATED) {
    data = inflated = Inflate(data, member.size);
  } else if (member.method != kStored) {
    Refuse("the zip archive is compressed by a method that NumPy does not use");
  }
  if (crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()) != member.crc) Damaged();
  return DecodeNpy(data);
}

}  // namespace runnel::io

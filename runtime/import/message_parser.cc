#include "runtime/import/message_parser.h"

#include <cstdint>
#include <limits>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream.h"
#include "google/protobuf/text_format.h"
#include "runtime/import/file_format.h"

namespace runnel::internal {
namespace {

namespace pb = google::protobuf;

// Protobuf's own limit for binary messages.
constexpr int kMaxMessageDepth = 100;

// Hands the parser a chunk at a time. Between chunks it evicts what has been parsed, and ends the
// input if the message has outgrown its bytes: two of them can ask for a hundred in memory.
class ChunkedInput final : public pb::io::ZeroCopyInputStream {
 public:
  ChunkedInput(const MessageSource& source, const pb::Arena& arena)
      : source_(source), arena_(arena) {}

  bool Next(const void** data, int* size) override {
    if (source_.file != nullptr) source_.file->Evict(chunk_);
    bloated_ |= arena_.SpaceAllocated() > kFreeBytes + kMaxGrowth * position_;
    chunk_ = source_.bytes.substr(position_, kChunkBytes);
    if (bloated_ || chunk_.empty()) return false;
    position_ += chunk_.size();
    *data = chunk_.data();
    *size = static_cast<int>(chunk_.size());
    return true;
  }
  void BackUp(int count) override { position_ -= count; }
  bool Skip(int count) override {
    position_ = std::min(position_ + count, source_.bytes.size());
    return position_ < source_.bytes.size();
  }
  int64_t ByteCount() const override { return static_cast<int64_t>(position_); }

  bool bloated() const { return bloated_; }

 private:
  static constexpr size_t kChunkBytes = size_t{1} << 20;
  // Real graphs with no weights take about eight times their file's size.
  static constexpr size_t kFreeBytes = size_t{128} << 20;
  static constexpr size_t kMaxGrowth = 16;

  const MessageSource source_;
  const pb::Arena& arena_;
  std::string_view chunk_;
  size_t position_ = 0;
  bool bloated_ = false;
};

class FirstError final : public pb::io::ErrorCollector {
 public:
  void RecordError(int line, int column, std::string_view message) override {
    if (text.empty())
      text = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", message);
  }

  std::string text;
};

absl::Status ParseText(std::string_view name, ChunkedInput& input, pb::Message& message) {
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxMessageDepth);
  if (parser.Parse(&input, &message)) return absl::OkStatus();
  return Invalid(name, " is not a valid model in text format: ", error.text);
}

absl::Status ParseBinary(std::string_view name, ChunkedInput& input, pb::Message& message) {
  if (message.ParseFromZeroCopyStream(&input)) return absl::OkStatus();
  return Failure(absl::StatusCode::kDataLoss, name, " is damaged, is nested more than ",
                 kMaxMessageDepth, " messages deep, or is not a TensorFlow model");
}

}  // namespace

absl::Status ParseMessage(const MessageSource& source, bool text, pb::Message& message) {
  if (source.bytes.size() >= std::numeric_limits<int>::max()) {
    return PastLimit(source.name, " is larger than the 2 GiB that a protocol buffer can hold");
  }
  MessageSource plain = source;
  std::string rewritten;
  if (text) {
    absl::ConsumePrefix(&plain.bytes, kUtf8ByteOrderMark);
    // Text names the type of an asset's record, which our package does not have.
    constexpr std::string_view kAssetType = "[type.googleapis.com/tensorflow.AssetFileDef]";
    if (plain.bytes.find(kAssetType) != std::string_view::npos) {
      rewritten = absl::StrReplaceAll(plain.bytes, {{kAssetType, "asset"}});
      plain = {source.name, rewritten};
    }
  }
  ChunkedInput input(plain, *message.GetArena());
  absl::Status status = (text ? ParseText : ParseBinary)(source.name, input, message);
  if (!input.bloated()) return status;
  return PastLimit(source.name,
                   " has far more nodes or attributes than a model of its size can; "
                   "parsing it would pass the limit on memory");
}

}  // namespace runnel::internal

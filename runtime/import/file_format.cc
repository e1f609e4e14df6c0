#include "runtime/import/file_format.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "formats/checkpoint/index.h"

namespace runnel::internal {
namespace {

// A file that people mistake for a model, known by the bytes at `offset`.
struct Impostor {
  std::string_view magic;
  size_t offset;
  std::string_view advice;
};

constexpr std::string_view kUtf16Advice = "is UTF-16 text; save it as UTF-8";

constexpr Impostor kImpostors[] = {
    {"version https://git-lfs", 0, "is a Git LFS pointer, not a model; run \"git lfs pull\""},
    {"\x89HDF", 0,
     "is an HDF5 file from Keras; load it there and write a SavedModel with model.export(FOLDER)"},
    {"PK\x03\x04", 0,
     "is a zip archive; unpack it, or if it is a .keras file, load it in Keras and write a "
     "SavedModel with model.export(FOLDER)"},
    {"\x1F\x8B", 0, "is compressed with gzip; unpack it first"},
    {"ustar", 257, "is a tar archive; unpack it first"},
    {"TFL3", 4, "is a TensorFlow Lite model; use the SavedModel or GraphDef that it came from"},
    {"\x93NUMPY", 0, "is a NumPy array, not a model"},
    {"\xFF\xFE", 0, kUtf16Advice},
    {"\xFE\xFF", 0, kUtf16Advice},
};

constexpr std::string_view kCheckpointAdvice =
    " belongs to a checkpoint, which holds weights but no graph; use the checkpoint's .meta file, "
    "or export a SavedModel";

// A binary model has a control byte right after its first name.
bool IsText(std::string_view bytes) {
  constexpr size_t kSampleBytes = 4096;
  return std::ranges::none_of(bytes.substr(0, kSampleBytes), [](unsigned char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
}

// Text is known by its first field.
absl::StatusOr<FileFormat> IdentifyText(std::string_view text, std::string_view name) {
  absl::ConsumePrefix(&text, kUtf8ByteOrderMark);
  while ((text = absl::StripLeadingAsciiWhitespace(text)).starts_with('#')) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  if (text.empty()) return Invalid(name, " is empty");
  if (text.starts_with('<')) {
    return Invalid(name, " is an HTML or XML page, not a model; download the raw file");
  }
  if (text.starts_with('{')) {
    return Invalid(name, " is JSON, perhaps from Keras or TensorFlow.js; export a SavedModel");
  }
  if (text.starts_with("model_checkpoint_path")) return Invalid(name, kCheckpointAdvice);
  if (text.starts_with("saved_model_schema_version") || text.starts_with("meta_graphs")) {
    return FileFormat{FileFormat::kSavedModel, true};
  }
  const bool meta = text.starts_with("meta_info_def") || text.starts_with("graph_def");
  return FileFormat{meta ? FileFormat::kMetaGraph : FileFormat::kGraphDef, true};
}

// Steps over the fields of a binary message without parsing them.
class FieldScanner {
 public:
  struct Field {
    uint64_t number = 0;
    bool is_integer = false;
    std::string_view payload;
  };

  explicit FieldScanner(std::string_view bytes) : rest_(bytes) {}

  // None at the end, or where the bytes are no field that a model would have.
  std::optional<Field> Next() {
    constexpr uint64_t kVarint = 0;
    constexpr uint64_t kLengthDelimited = 2;
    if (rest_.empty()) return std::nullopt;
    const uint64_t tag = Varint();
    if (tag >> 3 == 0 || ((tag & 7) != kVarint && (tag & 7) != kLengthDelimited)) {
      return std::nullopt;
    }
    Field field{.number = tag >> 3, .is_integer = (tag & 7) == kVarint};
    const uint64_t length = Varint();
    if (field.is_integer) return field;
    truncated_ |= length > rest_.size();
    field.payload = rest_.substr(0, length);
    rest_.remove_prefix(field.payload.size());
    return field;
  }

  bool truncated() const { return truncated_; }

 private:
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      truncated_ |= rest_.empty();
      if (rest_.empty()) break;
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::string_view rest_;
  bool truncated_ = false;
};

// Field 2 of a NodeDef is an op's name, while that of a MetaInfoDef is a message.
bool IsNode(std::string_view message) {
  FieldScanner scanner(message);
  while (const auto field = scanner.Next()) {
    if (field->number == 2) return !field->payload.empty() && field->payload.front() != '\n';
  }
  return false;
}

// Field 1 is each node in a GraphDef, and in a MetaGraph at most one MetaInfoDef. Field 2 is a
// GraphDef's functions, and a MetaGraph's graph.
bool IsMetaGraph(std::string_view message) {
  FieldScanner scanner(message);
  int firsts = 0;
  bool has_field_2 = false;
  while (const auto field = scanner.Next()) {
    if (field->number == 1 && (++firsts > 1 || IsNode(field->payload))) return false;
    has_field_2 |= field->number == 2;
  }
  return has_field_2;
}

// Field 1 is a version in ONNX and in a SavedModel, which may leave it out. Field 2 of the latter
// is a MetaGraph.
absl::StatusOr<FileFormat> IdentifyBinary(std::string_view bytes, std::string_view name) {
  constexpr uint64_t kOnnxGraph = 7;
  constexpr uint64_t kLastLeadingField = 4;
  FieldScanner scanner(bytes);
  const std::optional<FieldScanner::Field> first = scanner.Next();
  if (!first || first->number > kLastLeadingField) {
    return Invalid(name, " is not a GraphDef, a MetaGraph or a SavedModel");
  }
  const bool versioned = first->number == 1 && first->is_integer;
  while (const auto field = scanner.Next()) {
    if (versioned && field->number == kOnnxGraph) {
      return Invalid(name, " is an ONNX model; use the SavedModel or GraphDef that it came from");
    }
  }
  if (scanner.truncated()) {
    return Failure(absl::StatusCode::kDataLoss, name, " is truncated at ", bytes.size(),
                   " bytes, or is not a model; download or copy it again");
  }
  if (versioned || (first->number == 2 && IsMetaGraph(first->payload)))
    return FileFormat{FileFormat::kSavedModel};
  return FileFormat{IsMetaGraph(bytes) ? FileFormat::kMetaGraph : FileFormat::kGraphDef};
}

}  // namespace

absl::StatusOr<FileFormat> IdentifyFormat(std::string_view bytes, std::string_view name) {
  const bool text = IsText(bytes);
  for (const auto& [magic, offset, advice] : kImpostors) {
    // A GraphDef starts with a newline byte, and may hold any name at any offset.
    if (offset > 0 && (text || bytes.starts_with('\n'))) continue;
    if (bytes.substr(std::min(offset, bytes.size())).starts_with(magic)) {
      return Invalid(name, " ", advice);
    }
  }
  if (bytes.ends_with(kCheckpointMagic)) {
    return Invalid(name, kCheckpointAdvice);
  }
  return text ? IdentifyText(bytes, name) : IdentifyBinary(bytes, name);
}

}  // namespace runnel::internal

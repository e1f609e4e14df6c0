#include "runtime/import/model.h"

#include <optional>
#include <set>
#include <system_error>

#include "absl/crc/crc32c.h"
#include "absl/strings/numbers.h"
#include "core/mapped_file.h"
#include "runtime/import/file_format.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/message_parser.h"
#include "runtime/import/meta_graph.h"

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> SavedModelFileIn(const fs::path& folder, const FileSystem& files = {}) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"}) {
    if (files.IsFile(folder / name)) return folder / name;
  }
  return std::nullopt;
}

// The model file of a SavedModel folder, or of the highest of TF Serving's numbered versions.
absl::StatusOr<fs::path> ModelFileIn(const fs::path& folder) {
  if (const std::optional<fs::path> file = SavedModelFileIn(folder)) return *file;
  std::map<uint64_t, fs::path> versions;
  std::set<fs::path> candidates;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    const std::optional<fs::path> file = SavedModelFileIn(path);
    if (uint64_t version = 0; file && absl::SimpleAtoi(path.filename().string(), &version)) {
      versions[version] = *file;
    } else if (file || path.extension() == ".pb" || path.extension() == ".pbtxt" ||
               path.extension() == ".meta") {
      candidates.insert(path);
    }
  }
  if (!versions.empty()) return versions.rbegin()->second;
  if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());
  return Failure(
      absl::StatusCode::kNotFound, folder.string(), " is a folder with no saved_model.pb",
      candidates.empty() ? "" : absl::StrCat("; did you mean ", candidates.begin()->string(), "?"));
}

// Parses `source` as a Message, and returns what `import` makes of that.
template <class Message, class Import>
absl::StatusOr<Model> ParseAndImport(const MessageSource& source, bool text, Import import) {
  google::protobuf::Arena arena;
  Message& message = *google::protobuf::Arena::Create<Message>(&arena);
  RETURN_IF_ERROR(ParseMessage(source, text, message));
  absl::StatusOr<Model> model = import(message);
  if (!model.ok()) return Within(model.status(), source.name);
  return model;
}

absl::StatusOr<Model> ReadModelFile(const fs::path& file, std::span<const std::string> tags,
                                    const FileSystem& files) {
  if (file.extension() == ".cpb") {
    return Unsupported(file.string(),
                       " is a chunked SavedModel, which Runnel cannot read; save it without "
                       "experimental_image_format");
  }
  ASSIGN_OR_RETURN(const auto mapped, files.Open(file));
  const MessageSource source{file.native(), mapped->bytes(), mapped.get()};
  ASSIGN_OR_RETURN(const FileFormat format, IdentifyFormat(source.bytes, source.name));
  mapped->Evict(source.bytes);

  if (format.message == FileFormat::kSavedModel) {
    const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(source.bytes));
    ASSIGN_OR_RETURN(Model model,
                     ParseAndImport<proto::SavedModel>(source, format.text, [&](auto& saved) {
                       return ImportSavedModel(saved, file, tags, files);
                     }));
    model.saved_model = fs::absolute(file);
    model.checksum = checksum;
    return model;
  }
  if (format.message == FileFormat::kMetaGraph) {
    return ParseAndImport<proto::MetaGraphDef>(
        source, format.text, [&](auto& meta) { return ImportMetaGraph(meta, file); });
  }
  return ParseAndImport<proto::GraphDef>(source, format.text, ImportGraphDef);
}

}  // namespace

absl::StatusOr<Model> ReadModel(const fs::path& path, std::span<const std::string> tags) try {
  fs::path file = path;
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    ASSIGN_OR_RETURN(file, ModelFileIn(path));
  }
  return ReadModelFile(file, tags, {});
} catch (const std::exception&) {
  return Within(CurrentException(), path.string());
}

absl::StatusOr<Model> ParseSavedModel(std::map<std::string, std::string> files,
                                      std::span<const std::string> tags) try {
  ASSIGN_OR_RETURN(const FileSystem held, FileSystem::Holding(std::move(files)));
  const std::optional<fs::path> file = SavedModelFileIn(FileSystem::kHeldFolder, held);
  if (!file) {
    return Failure(
        absl::StatusCode::kNotFound,
        "no file is called saved_model.pb; name each by its path within the model's folder");
  }
  ASSIGN_OR_RETURN(Model model, ReadModelFile(*file, tags, held));
  if (model.saved_model.empty()) return Invalid(file->filename().string(), " is not a SavedModel");
  return model;
} catch (const std::exception&) {
  return CurrentException();
}

absl::StatusOr<Model> ParseGraphDef(std::string_view bytes) try {
  const MessageSource source{"the GraphDef", bytes};
  ASSIGN_OR_RETURN(const FileFormat format, IdentifyFormat(bytes, source.name));
  if (format.message != FileFormat::kGraphDef) {
    return Invalid(
        "the bytes are a SavedModel or a MetaGraph, which needs its other files; load it "
        "by its path, or from those files");
  }
  return ParseAndImport<proto::GraphDef>(source, format.text, ImportGraphDef);
} catch (const std::exception&) {
  return CurrentException();
}

}  // namespace runnel::internal

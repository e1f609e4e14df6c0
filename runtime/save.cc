#include "runtime/save.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/crc/crc32c.h"
#include "absl/strings/strip.h"
#include "core/durable_file.h"
#include "core/mapped_file.h"
#include "kernels/state/save_tray.h"

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSavedModelPrefix = "variables/variables";
constexpr std::string_view kPlainPrefix = "model.ckpt";

// The file by which TensorFlow finds a folder's latest checkpoint, and how it starts.
constexpr std::string_view kStateFile = "checkpoint";
constexpr std::string_view kStateStart = "model_checkpoint_path: \"";

// The variables of `source`, with a saver that calls each by its node's name, as TensorFlow's does.
absl::StatusOr<Model> SaverByName(const Model& source) {
  Model model;
  model.saver = {"_prefix", "_save", "_restore"};
  ModelNode save{"_save", "SaveV2", {"_prefix", "_names", "_slices"}};
  ModelNode read{"_read", "RestoreV2", save.inputs};
  ModelNode restore{"_restore", "NoOp"};
  std::vector<std::string> names;
  std::vector<DType> dtypes;
  for (const ModelNode& node : source.nodes) {
    const Attr* dtype = node.attrs.Find("dtype");
    if (!IsVariable(node) || dtype == nullptr || dtype->ints.size() != 1) continue;
    const bool resource = node.op == "VarHandleOp";
    const std::string number = absl::StrCat(names.size());
    model.nodes.push_back({node.name, node.op, {}, node.attrs});
    model.nodes.push_back({"_value" + number,
                           resource ? "ReadVariableOp" : "Identity",
                           {node.name},
                           {{"dtype", *dtype}}});
    model.nodes.push_back({"_assign" + number,
                           resource ? "AssignVariableOp" : "Assign",
                           {node.name, "_read:" + number},
                           {{"validate_shape", true}}});
    save.inputs.push_back("_value" + number);
    restore.inputs.push_back("^_assign" + number);
    names.push_back(node.name);
    dtypes.push_back(static_cast<DType>(dtype->ints[0]));
  }
  if (names.empty())
    return Failure(absl::StatusCode::kFailedPrecondition, "the model has no variables");
  save.attrs = read.attrs = {{"dtypes", dtypes}};
  const auto strings = [](const std::vector<std::string>& list) -> Attrs {
    return {{"value", Value::Of<std::string>({std::ssize(list)}, list)}};
  };
  model.nodes.insert(model.nodes.end(),
                     {save,
                      read,
                      restore,
                      {"_prefix", "Placeholder", {}, {{"dtype", DType::kString}}},
                      {"_names", "Const", {}, strings(names)},
                      {"_slices", "Const", {}, strings(std::vector<std::string>(names.size()))}});
  return model;
}

absl::Status RunSaver(SessionState& session, std::string Saver::* node, const std::string& prefix) {
  if (const std::optional<Saver>& saver = session.model().saver) {
    return session.Run({{{saver->prefix, prefix}}, {(*saver).*node}});
  }
  ASSIGN_OR_RETURN(Model model, SaverByName(session.model()));
  ASSIGN_OR_RETURN(const auto with_saver, session.WithModel(std::move(model)));
  return RunSaver(*with_saver, node, prefix);
}

absl::StatusOr<std::vector<SavedTensor>> Collect(SessionState& session, SaveTray& tray) {
  const auto exchange = [&](std::optional<std::vector<SavedTensor>> tensors) {
    const std::lock_guard lock(tray.mutex);
    return std::exchange(tray.tensors, std::move(tensors));
  };
  const absl::Cleanup closer = [&] { exchange(std::nullopt); };
  exchange(std::vector<SavedTensor>());
  if (!session.model().saved_model.empty() && !session.model().saver)
    return std::vector<SavedTensor>();
  RETURN_IF_ERROR(RunSaver(session, &Saver::save, "unused"));
  return *exchange(std::nullopt);
}

absl::Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return absl::OkStatus();
  return Failure(absl::StatusCode::kPermissionDenied, "cannot make the folder ", folder.string(),
                 ": ", error.message());
}

absl::Status CopyTree(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(from)) return absl::OkStatus();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (!entry.is_regular_file()) continue;
    const fs::path target = to / entry.path().lexically_relative(from);
    RETURN_IF_ERROR(MakeFolder(target.parent_path()));
    ASSIGN_OR_RETURN(const auto file, MappedFile::Open(entry));
    RETURN_IF_ERROR(WriteDurably(target, file->bytes()));
  }
  return absl::OkStatus();
}

// The model's file is written last, so a folder that has it is whole. From then on only the
// checkpoint changes.
absl::Status WriteSavedModel(const Model& model, const fs::path& folder,
                             std::span<const SavedTensor> tensors) {
  const fs::path target = folder / model.saved_model.filename();
  const bool earlier =
      fs::exists(folder / "saved_model.pb") || fs::exists(folder / "saved_model.pbtxt");
  const auto graph = MappedFile::Open(earlier ? target : model.saved_model);
  if (!graph.ok() || absl::ComputeCrc32c((*graph)->bytes()) != absl::crc32c_t{model.checksum}) {
    return Failure(absl::StatusCode::kFailedPrecondition,
                   earlier ? folder.string() + " holds another model; remove it, or save elsewhere"
                           : model.saved_model.string() + " has changed since it was loaded");
  }
  const fs::path prefix = folder / kSavedModelPrefix;
  RETURN_IF_ERROR(MakeFolder(prefix.parent_path()));
  RETURN_IF_ERROR(WriteCheckpoint(prefix, tensors));
  if (earlier) return absl::OkStatus();
  for (const char* name : {"assets", "assets.extra"})
    RETURN_IF_ERROR(CopyTree(model.folder / name, folder / name));
  return WriteDurably(target, (*graph)->bytes());
}

}  // namespace

absl::Status Save(SessionState& session, const fs::path& folder,
                  std::span<const SavedTensor> extras) {
  SaveTray& tray = SaveTray::Of(session.environment());
  const std::lock_guard one_at_a_time(tray.saving);
  ASSIGN_OR_RETURN(std::vector<SavedTensor> tensors, Collect(session, tray));
  tensors.insert(tensors.end(), extras.begin(), extras.end());

  RETURN_IF_ERROR(MakeFolder(folder));
  // Keeps other processes' saves out, where the file system has locks.
  const int lock = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  const absl::Cleanup closer = [lock] { close(lock); };
  flock(lock, LOCK_EX);
  if (!session.model().saved_model.empty())
    return WriteSavedModel(session.model(), folder, tensors);
  RETURN_IF_ERROR(WriteCheckpoint(folder / kPlainPrefix, tensors));
  return WriteDurably(folder / kStateFile, absl::StrCat(kStateStart, kPlainPrefix, "\"\n"));
}

absl::StatusOr<std::string> FindCheckpoint(const fs::path& path) {
  std::vector<fs::path> prefixes = {path, path / kSavedModelPrefix};
  if (path.extension() == ".index") prefixes.push_back(fs::path(path).replace_extension());
  if (const auto state = MappedFile::Open(path / kStateFile); state.ok()) {
    if (std::string_view text = (*state)->bytes(); absl::ConsumePrefix(&text, kStateStart)) {
      // The folder may have moved since, and the file may not lead outside it.
      prefixes.push_back(path / fs::path(text.substr(0, text.find('"'))).filename());
    }
  }
  prefixes.push_back(path / kPlainPrefix);
  for (const fs::path& prefix : prefixes) {
    if (std::error_code ignored; fs::exists(prefix.string() + ".index", ignored))
      return prefix.string();
  }
  return Failure(absl::StatusCode::kNotFound, "there is no checkpoint at ", path.string());
}

absl::Status Restore(SessionState& session, const std::string& prefix) {
  session.environment().files.Allow(prefix);
  return RunSaver(session, &Saver::restore, prefix);
}

}  // namespace runnel::internal

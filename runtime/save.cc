#include "runtime/save.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "core/durable_file.h"
#include "core/mapped_file.h"
#include "formats/checkpoint/reader.h"
#include "kernels/state/save_tray.h"
#include "runtime/import/saver_nodes.h"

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
  std::vector<SavedNode> saved;
  for (const ModelNode& node : source.nodes) {
    const Attr* dtype = node.attrs.Find("dtype");
    if (!IsVariable(node) || dtype == nullptr || dtype->ints.size() != 1) continue;
    model.nodes.push_back({node.name, node.op, {}, node.attrs});
    saved.push_back({node.name,
                     node.op == "VarHandleOp" ? SavedNode::kResource : SavedNode::kReference,
                     static_cast<DType>(dtype->ints[0]), node.name});
  }
  if (saved.empty())
    return Failure(absl::StatusCode::kFailedPrecondition, "the model has no variables");
  AddSaver(saved, model);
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
  // Where AddSaver() has saved a key again, that is the variable which the model uses.
  std::vector<SavedTensor> all = *exchange(std::nullopt);
  std::map<std::pair<std::string, std::string>, size_t> places;
  std::vector<SavedTensor> tensors;
  for (SavedTensor& tensor : all) {
    const auto [place, first] =
        places.try_emplace({tensor.name, tensor.shape_and_slice}, tensors.size());
    (first ? tensors.emplace_back() : tensors[place->second]) = std::move(tensor);
  }
  return tensors;
}

absl::Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return absl::OkStatus();
  return Failure(absl::StatusCode::kPermissionDenied, "cannot make the folder ", folder.string(),
                 ": ", error.message());
}

absl::Status CopyTree(const FileSystem& files, const fs::path& from, const fs::path& to) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> paths, files.List(from, /*deep=*/true));
  for (const fs::path& path : paths) {
    const fs::path target = to / path.lexically_relative(from);
    RETURN_IF_ERROR(MakeFolder(target.parent_path()));
    ASSIGN_OR_RETURN(const auto file, files.Open(path));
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
  const auto graph = model.files.Open(earlier ? target : model.saved_model);
  if (!graph.ok() && !(earlier && absl::IsNotFound(graph.status())))
    return Within(graph.status(), "saving needs the model's own file");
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
    RETURN_IF_ERROR(CopyTree(model.files, model.folder / name, folder / name));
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
  TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
  if (!session.model().saved_model.empty())
    return WriteSavedModel(session.model(), folder, tensors);
  RETURN_IF_ERROR(WriteCheckpoint(folder / kPlainPrefix, tensors));
  return WriteDurably(folder / kStateFile, absl::StrCat(kStateStart, kPlainPrefix, "\"\n"));
}

absl::StatusOr<std::string> FindCheckpoint(const fs::path& path) {
  const bool beside = path.extension() == ".index" || path.extension() == ".meta";
  std::vector<fs::path> prefixes = {path, path / kSavedModelPrefix};
  if (beside) prefixes.insert(prefixes.begin(), fs::path(path).replace_extension());
  if (const auto state = MappedFile::Open(path / kStateFile); state.ok()) {
    if (std::string_view text = (*state)->bytes(); absl::ConsumePrefix(&text, kStateStart)) {
      text = text.substr(0, text.find('\n'));
      // The folder may have moved since, and the file may not lead outside it.
      if (std::string stated; absl::CUnescape(text.substr(0, text.rfind('"')), &stated))
        prefixes.push_back(path / FileNameOf(stated));
    }
  }
  prefixes.push_back(path / kPlainPrefix);
  for (const fs::path& prefix : prefixes) {
    if (Checkpoint::Exists({}, prefix)) return prefix.string();
  }
  return Failure(absl::StatusCode::kNotFound, "there is no checkpoint at ", path.string());
}

absl::Status Restore(SessionState& session, const std::string& prefix) {
  session.environment().files.Allow(prefix);
  return RunSaver(session, &Saver::restore, prefix);
}

}  // namespace runnel::internal

#include "runtime/import/meta_graph.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "formats/checkpoint/reader.h"
#include "formats/tensor_decoder.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/object_graph.h"

namespace runnel::internal {
namespace {

namespace fs = std::filesystem;
using PathFeeds = decltype(StartupRun::path_feeds);
using Tags = std::set<std::string_view>;

constexpr std::string_view kInitSignature = "__saved_model_init_op";
constexpr std::string_view kInternalSignaturePrefix = "__saved_model_";

// A sparse or composite tensor is listed as its parts: "key.values", or "key.0".
void AppendTensors(const std::string& key, const proto::TensorInfo& info,
                   std::vector<TensorInfo>& tensors) {
  using Sizes = std::vector<int64_t>;
  const DType dtype = DecodeType(info.dtype());
  if (info.has_coo_sparse()) {
    const auto& sparse = info.coo_sparse();
    tensors.push_back(
        {key + ".indices", sparse.indices_tensor_name(), DType::kInt64, Sizes{-1, -1}});
    tensors.push_back({key + ".values", sparse.values_tensor_name(), dtype, Sizes{-1}});
    tensors.push_back(
        {key + ".dense_shape", sparse.dense_shape_tensor_name(), DType::kInt64, Sizes{-1}});
  } else if (info.has_composite_tensor()) {
    const auto& parts = info.composite_tensor().components();
    for (int i = 0; i < parts.size(); ++i)
      AppendTensors(absl::StrCat(key, ".", i), parts[i], tensors);
  } else {
    TensorInfo& tensor = tensors.emplace_back(TensorInfo{key, info.name(), dtype});
    if (info.has_tensor_shape()) tensor.shape = PublicSizes(DecodeShape(info.tensor_shape()));
  }
}

std::vector<TensorInfo> Tensors(
    const google::protobuf::RepeatedPtrField<proto::SignatureDef::Entry>& entries) {
  std::vector<TensorInfo> tensors;
  for (const auto& entry : entries) AppendTensors(entry.key(), entry.value(), tensors);
  std::ranges::sort(tensors, {}, &TensorInfo::name);
  return tensors;
}

std::vector<Signature> Signatures(const proto::MetaGraphDef& meta) {
  std::vector<Signature> signatures;
  for (const auto& entry : meta.signature_def()) {
    if (entry.key().starts_with(kInternalSignaturePrefix)) continue;
    signatures.push_back(
        {entry.key(), Tensors(entry.value().inputs()), Tensors(entry.value().outputs())});
  }
  std::ranges::sort(signatures, {}, &Signature::name);
  return signatures;
}

const proto::CollectionDef& Collection(const proto::MetaGraphDef& meta, std::string_view key) {
  for (const auto& entry : meta.collection_def()) {
    if (entry.key() == key) return entry.value();
  }
  return proto::CollectionDef::default_instance();
}

std::string NodeOf(std::string_view tensor) { return std::string(NodeNameOf(tensor)); }

// Exporters have named the init op in three ways.
std::vector<std::string> InitTargets(const proto::MetaGraphDef& meta) {
  for (const auto& entry : meta.signature_def()) {
    if (entry.key() == kInitSignature && !entry.value().outputs().empty()) {
      return {NodeOf(entry.value().outputs(0).value().name())};
    }
  }
  std::vector<std::string> targets;
  const auto collect = [&](std::string_view key) {
    if (!targets.empty()) return;
    for (const auto& name : Collection(meta, key).node_list().value())
      targets.push_back(NodeOf(name));
  };
  collect("saved_model_main_op");
  collect("legacy_init_op");
  return targets;
}

absl::StatusOr<PathFeeds> AssetFeeds(const proto::MetaGraphDef& meta, const fs::path& folder) {
  std::vector<proto::AssetFileDef> assets(meta.asset_file_def().begin(),
                                          meta.asset_file_def().end());
  if (assets.empty()) {
    for (const auto& any : Collection(meta, "saved_model_assets").any_list().value()) {
      if (!assets.emplace_back(any.asset()).MergeFromString(any.value())) {
        return Failure(absl::StatusCode::kDataLoss, "the list of assets is damaged");
      }
    }
  }
  PathFeeds feeds;
  for (const proto::AssetFileDef& asset : assets) {
    const fs::path name = fs::path(asset.filename()).lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == "..") {
      return Failure(absl::StatusCode::kPermissionDenied, "asset \"", asset.filename(),
                     "\" is outside the model's assets folder");
    }
    feeds.emplace_back(asset.tensor_info().name(), (folder / "assets" / name).string());
  }
  return feeds;
}

// A graph that only lists its assets has their paths on its author's machine, in constants.
void AddListedAssets(const proto::MetaGraphDef& meta, const Model& model, PathFeeds& feeds) {
  std::set<std::string> listed;
  for (const std::string& tensor : Collection(meta, "asset_filepaths").node_list().value())
    listed.insert(NodeOf(tensor));
  for (const auto& [tensor, path] : feeds) listed.erase(NodeOf(tensor));
  for (const ModelNode& node : model.nodes) {
    const Attr* const value = listed.contains(node.name) ? node.attrs.Find("value") : nullptr;
    if (value == nullptr || value->tensors.size() != 1 ||
        value->tensors[0].dtype() != DType::kString || value->tensors[0].size() != 1)
      continue;

    const std::string_view name = FileNameOf(*value->tensors[0].data<std::string>());
    for (const fs::path& path : {model.folder / "assets" / name, model.folder / name}) {
      if (!model.files.IsFile(path)) continue;
      feeds.emplace_back(node.name, path);
      break;
    }
  }
}

// `checkpoint` is the prefix of the checkpoint's files. A SavedModel's variables must be there,
// while a bare MetaGraph may be meant for running its initializers.
absl::StatusOr<Model> Import(proto::MetaGraphDef& meta, const FileSystem& files,
                             const fs::path& folder, const fs::path& checkpoint, bool saved_model) {
  ASSIGN_OR_RETURN(Model model, ImportGraphDef(*meta.mutable_graph_def()));
  model.folder = folder;
  model.files = files;
  model.signatures = Signatures(meta);
  ASSIGN_OR_RETURN(PathFeeds assets, AssetFeeds(meta, folder));
  std::vector<std::string> asset_paths;
  for (const auto& [tensor, path] : assets) asset_paths.push_back(path);
  AddListedAssets(meta, model, assets);

  if (const proto::SaverDef& saver = meta.saver_def(); !saver.restore_op_name().empty()) {
    model.saver = {saver.filename_tensor_name(), NodeOf(saver.save_tensor_name()),
                   NodeOf(saver.restore_op_name())};
  }
  const size_t own_nodes = model.nodes.size();
  ImportObjectGraph(meta.object_graph_def(), asset_paths, checkpoint, model);
  model.added_nodes = model.nodes.size() - own_nodes;

  if (model.saver && Checkpoint::Exists(files, checkpoint)) {
    StartupRun restore{assets, {model.saver->restore}};
    restore.path_feeds.emplace_back(model.saver->prefix, checkpoint.string());
    model.startup.push_back(std::move(restore));
  } else if (model.saver && saved_model && std::ranges::any_of(model.nodes, IsVariable)) {
    model.defect =
        Failure(absl::StatusCode::kNotFound, "the model has variables, but ", checkpoint.string(),
                ".index is missing; copy the SavedModel's whole folder");
  }
  if (std::vector<std::string> init = InitTargets(meta); !init.empty()) {
    model.startup.push_back({assets, std::move(init)});
  } else {
    // A SavedModel's author may have meant a table to be filled by the host, from feeds.
    for (const std::string& table : Collection(meta, "table_initializer").node_list().value())
      model.startup.push_back({assets, {NodeOf(table)}, /*required=*/!saved_model});
  }
  return model;
}

}  // namespace

absl::StatusOr<proto::MetaGraphDef*> SelectGraph(proto::SavedModel& saved,
                                                 std::span<const std::string> tags) {
  if (saved.meta_graphs().empty()) return Invalid("the SavedModel holds no graph");
  if (tags.empty() && saved.meta_graphs_size() == 1) return saved.mutable_meta_graphs(0);
  const Tags wanted = tags.empty() ? Tags{"serve"} : Tags(tags.begin(), tags.end());
  std::vector<std::string> offered;
  for (proto::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    const Tags own(meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end());
    if (own == wanted) return &meta;
    offered.push_back(absl::StrCat("\"", absl::StrJoin(own, ","), "\""));
  }
  return Failure(absl::StatusCode::kNotFound, "no graph has the tags \"",
                 absl::StrJoin(wanted, ","), "\"; the tag sets are ", absl::StrJoin(offered, ", "));
}

absl::StatusOr<Model> ImportSavedModel(proto::SavedModel& saved, const fs::path& file,
                                       std::span<const std::string> tags, const FileSystem& files) {
  ASSIGN_OR_RETURN(proto::MetaGraphDef* const meta, SelectGraph(saved, tags));
  const fs::path folder = fs::absolute(file).parent_path();
  return Import(*meta, files, folder, folder / "variables" / "variables", true);
}

absl::StatusOr<Model> ImportMetaGraph(proto::MetaGraphDef& meta, const fs::path& file) {
  fs::path checkpoint = fs::absolute(file);
  checkpoint.replace_extension();
  return Import(meta, {}, checkpoint.parent_path(), checkpoint, false);
}

}  // namespace runnel::internal

#include "runtime/import/meta_graph.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/tensor_decoder.h"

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
    const PartialShape shape = DecodeShape(info.tensor_shape());
    if (info.has_tensor_shape() && shape) tensor.shape.emplace(shape->begin(), shape->end());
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

std::string NodeOf(std::string_view tensor) {
  return std::string(tensor.substr(0, tensor.find(':')));
}

// Exporters have named the init op in three ways. A bare MetaGraph only lists its tables'.
std::vector<std::string> InitTargets(const proto::MetaGraphDef& meta, bool saved_model) {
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
  if (!saved_model) collect("table_initializer");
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

// `checkpoint` is the prefix of the checkpoint's files. A SavedModel's variables must be there,
// while a bare MetaGraph may be meant for running its initializers.
absl::StatusOr<Model> Import(proto::MetaGraphDef& meta, const fs::path& folder,
                             const fs::path& checkpoint, bool saved_model) {
  ASSIGN_OR_RETURN(Model model, ImportGraphDef(*meta.mutable_graph_def()));
  model.folder = folder;
  model.signatures = Signatures(meta);
  ASSIGN_OR_RETURN(const PathFeeds assets, AssetFeeds(meta, folder));

  const proto::SaverDef& saver = meta.saver_def();
  const std::string index = checkpoint.string() + ".index";
  if (std::error_code ignored; !saver.restore_op_name().empty()) {
    model.saver = {saver.filename_tensor_name(), NodeOf(saver.save_tensor_name()),
                   NodeOf(saver.restore_op_name())};
    if (fs::exists(index, ignored)) {
      StartupRun restore{assets, {model.saver->restore}};
      restore.path_feeds.emplace_back(saver.filename_tensor_name(), checkpoint.string());
      model.startup.push_back(std::move(restore));
    } else if (saved_model && std::ranges::any_of(model.nodes, IsVariable)) {
      return Failure(absl::StatusCode::kNotFound, "the model has variables, but ", index,
                     " is missing; copy the SavedModel's whole folder");
    }
  }
  std::vector<std::string> init = InitTargets(meta, saved_model);
  if (!init.empty()) model.startup.push_back({assets, std::move(init)});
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
                                       std::span<const std::string> tags) {
  ASSIGN_OR_RETURN(proto::MetaGraphDef* const meta, SelectGraph(saved, tags));
  const fs::path folder = fs::absolute(file).parent_path();
  return Import(*meta, folder, folder / "variables" / "variables", true);
}

absl::StatusOr<Model> ImportMetaGraph(proto::MetaGraphDef& meta, const fs::path& file) {
  fs::path checkpoint = fs::absolute(file);
  checkpoint.replace_extension();
  return Import(meta, checkpoint.parent_path(), checkpoint, false);
}

}  // namespace runnel::internal

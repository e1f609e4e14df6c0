#include <map>
#include <utility>

#include "bindings/c/graph.h"
#include "runtime/import/file_format.h"

using namespace runnel::capi;  // NOLINT(google-build-using-namespace)

struct TF_ImportGraphDefOptions {
  std::string prefix;  // Empty, or with its slash.
  std::string device;
  std::map<std::string, TF_Output> replacements;
  std::vector<std::pair<std::string, int>> returned;
};

namespace {

void Rename(const TF_ImportGraphDefOptions& options, runnel::proto::NodeDef& def) {
  def.mutable_name()->insert(0, options.prefix);
  if (def.device().empty()) def.set_device(options.device);
  for (std::string& input : *def.mutable_input()) {
    const auto replaced =
        options.replacements.find(input.find(':') == std::string::npos ? input + ":0" : input);
    if (replaced != options.replacements.end()) {
      input = NameOf(replaced->second);
    } else {
      input.insert(input.starts_with('^') ? 1 : 0, options.prefix);
    }
  }
  // Two imports of one graph have separate loops.
  for (runnel::proto::AttrEntry& attr : *def.mutable_attr()) {
    if (attr.key() == "frame_name") attr.mutable_value()->mutable_s()->insert(0, options.prefix);
  }
}

void Import(Graph& graph, const TF_Buffer& bytes, const TF_ImportGraphDefOptions& options) {
  if (bytes.length == 0) return;
  runnel::proto::GraphDef def;
  try {
    Parse(bytes.data, bytes.length, def);
  } catch (const runnel::Error&) {
    const auto format = runnel::internal::IdentifyFormat(
        {static_cast<const char*>(bytes.data), bytes.length}, "the GraphDef");
    if (!format.ok()) Throw(Invalid(format.status().message()));
    throw;
  }
  for (runnel::proto::NodeDef& node : *def.mutable_node()) Rename(options, node);
  graph.Add(std::move(def), false);
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() { return new TF_ImportGraphDefOptions; }
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  options->prefix = prefix;
  if (!options->prefix.empty() && !options->prefix.ends_with('/')) options->prefix += '/';
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  options->device = device;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  options->replacements[absl::StrCat(name, ":", index)] = replacement;
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  options->returned.emplace_back(name, index);
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->returned.size());
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Report(status, [&] {
    Import(*graph, *graph_def, options != nullptr ? *options : TF_ImportGraphDefOptions());
  });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status) {
  Report(status, [&] {
    if (count != std::ssize(options->returned))
      Throw(Invalid("the options name ", options->returned.size(), " outputs, not ", count));
    Import(*graph, *graph_def, *options);
    for (const auto& [name, index] : options->returned) {
      const auto replaced = options->replacements.find(absl::StrCat(name, ":", index));
      *outputs = replaced != options->replacements.end()
                     ? replaced->second
                     : TF_Output{graph->Find(options->prefix + name), index};
      if (outputs++->oper == nullptr) Throw(Invalid("there is no node \"", name, "\" to return"));
    }
  });
}

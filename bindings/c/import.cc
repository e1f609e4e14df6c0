#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "bindings/c/graph.h"
#include "runtime/import/file_format.h"

using namespace runnel::capi;  // NOLINT(google-build-using-namespace)
using runnel::proto::GraphDef;
using runnel::proto::NodeDef;
using OutputName = std::pair<std::string, int>;

struct TF_ImportGraphDefOptions {
  std::string prefix;  // With no slash at its end.
  std::string device;
  std::map<OutputName, TF_Output> replacements;
  std::vector<OutputName> returned_outputs;
  std::vector<std::string> returned_operations;
  bool uniquify_prefix = false;
  bool uniquify_names = false;
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;

  // The mappings that were of no use, and the same as the API gives them.
  std::vector<OutputName> unused;
  std::vector<const char*> unused_names;
  std::vector<int> unused_indices;
};

namespace {

using NameSet = absl::flat_hash_set<std::string>;

// Adds "a/b/c", "a/b" and "a".
void AddWithScopes(std::string_view name, NameSet& names) {
  for (size_t end = name.size(); end != std::string_view::npos; end = name.rfind('/')) {
    name = name.substr(0, end);
    names.emplace(name);
  }
}

// What the nodes of a GraphDef are called once they are in a graph.
class Naming {
 public:
  Naming(Graph& graph, const GraphDef& def, const TF_ImportGraphDefOptions& options)
      : prefix_(options.prefix) {
    for (const NodeDef& node : def.node()) imported_.insert(node.name());
    if (prefix_.empty() ? options.uniquify_names : options.uniquify_prefix) Uniquify(graph, def);
    if (!prefix_.empty()) prefix_ += '/';
  }

  bool Imports(std::string_view name) const { return imported_.contains(name); }

  std::string Of(std::string_view name) const {
    const auto found = renamed_.find(name);
    return found != renamed_.end() ? found->second : absl::StrCat(prefix_, name);
  }

 private:
  void Uniquify(Graph& graph, const GraphDef& def) {
    NameSet existing;
    for (size_t i = 0; const TF_Operation* oper = graph.At(i); ++i)
      AddWithScopes(oper->def.name(), existing);
    NameSet taken = existing;
    for (const NodeDef& node : def.node()) AddWithScopes(node.name(), taken);
    const auto numbered = [&](const std::string& name) {
      for (int number = 1;; ++number) {
        const auto [candidate, is_free] = taken.insert(absl::StrCat(name, "_", number));
        if (is_free) return *candidate;
      }
    };
    if (!prefix_.empty()) {
      if (existing.contains(prefix_)) prefix_ = numbered(prefix_);
      return;
    }
    for (const NodeDef& node : def.node()) {
      if (existing.contains(node.name())) renamed_[node.name()] = numbered(node.name());
    }
  }

  std::string prefix_;
  NameSet imported_;
  absl::flat_hash_map<std::string, std::string> renamed_;
};

// Removes from `unused` the mappings that it applies.
void Rename(const TF_ImportGraphDefOptions& options, const Naming& naming, NodeDef& def,
            std::vector<OutputName>& unused) {
  def.set_name(naming.Of(def.name()));
  if (def.device().empty()) def.set_device(options.device);
  for (std::string& input : *def.mutable_input()) {
    std::string_view source = input;
    const bool control = absl::ConsumePrefix(&source, "^");
    const size_t colon = std::min(source.find(':'), source.size());
    OutputName output(source.substr(0, colon), 0);
    const bool data = !control && (colon == source.size() ||
                                   absl::SimpleAtoi(source.substr(colon + 1), &output.second));
    if (data && options.replacements.contains(output)) {
      input = NameOf(options.replacements.at(output));
      std::erase(unused, output);
    } else {
      input = absl::StrCat(control ? "^" : "", naming.Of(output.first), source.substr(colon));
    }
  }
}

// Two imports of one graph have separate loops.
void RenameLoops(Graph& graph, GraphDef& def, const TF_ImportGraphDefOptions& options,
                 const Naming& naming) {
  const bool numbered = options.prefix.empty() && options.uniquify_names && graph.size() > 0;
  const std::string scope = numbered ? absl::StrCat(graph.size(), "/") : naming.Of("");
  for (NodeDef& node : *def.mutable_node()) {
    for (runnel::proto::AttrEntry& attr : *node.mutable_attr()) {
      if (attr.key() == "frame_name") attr.mutable_value()->mutable_s()->insert(0, scope);
    }
  }
}

GraphDef ParseGraphDef(const TF_Buffer& bytes) {
  GraphDef def;
  try {
    if (bytes.length > 0) Parse(bytes.data, bytes.length, def);
  } catch (const runnel::Error&) {
    const auto format = runnel::internal::IdentifyFormat(
        {static_cast<const char*>(bytes.data), bytes.length}, "the GraphDef");
    if (!format.ok()) Throw(Invalid(format.status().message()));
    throw;
  }
  return def;
}

std::unique_ptr<TF_ImportGraphDefResults> Import(Graph& graph, const TF_Buffer& bytes,
                                                 const TF_ImportGraphDefOptions* given) {
  const TF_ImportGraphDefOptions options = given != nullptr ? *given : TF_ImportGraphDefOptions();
  GraphDef def = ParseGraphDef(bytes);
  const Naming naming(graph, def, options);
  const auto expect = [&](const std::string& name) {
    if (!naming.Imports(name)) Throw(Invalid("there is no node \"", name, "\" to return"));
  };
  std::ranges::for_each(options.returned_operations, expect);
  for (const OutputName& output : options.returned_outputs) {
    if (!options.replacements.contains(output)) expect(output.first);
  }

  auto results = std::make_unique<TF_ImportGraphDefResults>();
  for (const auto& [output, replacement] : options.replacements) {
    if (!naming.Imports(output.first)) results->unused.push_back(output);
  }
  for (NodeDef& node : *def.mutable_node()) Rename(options, naming, node, results->unused);
  RenameLoops(graph, def, options, naming);
  graph.Add(std::move(def), false);

  for (const OutputName& output : options.returned_outputs) {
    results->outputs.push_back(options.replacements.contains(output)
                                   ? options.replacements.at(output)
                                   : TF_Output{graph.Find(naming.Of(output.first)), output.second});
  }
  for (const std::string& name : options.returned_operations)
    results->operations.push_back(graph.Find(naming.Of(name)));
  for (const auto& [name, index] : results->unused) {
    results->unused_names.push_back(name.c_str());
    results->unused_indices.push_back(index);
  }
  return results;
}

template <class T>
void Expose(std::vector<T>& items, int* count, T** array) {
  *count = static_cast<int>(items.size());
  *array = items.data();
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() { return new TF_ImportGraphDefOptions; }
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  options->prefix = absl::StripSuffix(prefix, "/");
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  options->device = device;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  options->replacements[{name, index}] = replacement;
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  options->returned_outputs.emplace_back(name, index);
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->returned_outputs.size());
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  options->returned_operations.emplace_back(name);
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->returned_operations.size());
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char on) {
  options->uniquify_prefix = on != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char on) {
  options->uniquify_names = on != 0;
}

void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions* /*options*/,
                                                              unsigned char /*on*/) {}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Report(status, [&] { Import(*graph, *graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status) {
  Report(status, [&] {
    if (count != std::ssize(options->returned_outputs))
      Throw(
          Invalid("the options name ", options->returned_outputs.size(), " outputs, not ", count));
    std::ranges::copy(Import(*graph, *graph_def, options)->outputs, outputs);
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return Report(status, [&] { return Import(*graph, *graph_def, options).release(); });
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  Expose(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  Expose(results->operations, count, opers);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  Expose(results->unused_names, count, names);
  Expose(results->unused_indices, count, indices);
}

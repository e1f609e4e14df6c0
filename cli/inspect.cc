#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "tensor_io/elements.h"
#include "tensor_io/json.h"

namespace runnel::cli {
namespace {

using io::JsonString;

// The `json` of each item, with commas between.
template <class Items, class ToJson>
std::string Joined(const Items& items, ToJson json) {
  return absl::StrJoin(items, ", ",
                       [&](std::string* text, const auto& item) { *text += json(item); });
}

std::string TensorJson(const TensorInfo& tensor) {
  return absl::StrFormat(
      R"({"name": %s, "tensor": %s, "dtype": %s, "shape": %s})", JsonString(tensor.name),
      JsonString(tensor.tensor),
      tensor.dtype == DType::kInvalid ? "null" : JsonString(DTypeName(tensor.dtype)),
      tensor.shape ? "[" + absl::StrJoin(*tensor.shape, ", ") + "]" : "null");
}

std::string SignatureJson(const Signature& signature) {
  return absl::StrFormat(R"({"name": %s, "inputs": [%s], "outputs": [%s]})",
                         JsonString(signature.name), Joined(signature.inputs, TensorJson),
                         Joined(signature.outputs, TensorJson));
}

std::string InfoJson(const ModelInfo& info) {
  const auto count = [](const auto& op) {
    return absl::StrCat(JsonString(op.first), ": ", op.second);
  };
  const auto obstacle = [](const auto& entry) {
    return absl::StrCat(JsonString(entry.first), ": ", JsonString(entry.second));
  };
  return absl::StrFormat(
      R"({"signatures": [%s], "op_counts": {%s}, "unsupported_ops": [%s], "weight_bytes": %d, )"
      R"("functions": [%s], "obstacles": {%s}})",
      Joined(info.signatures, SignatureJson), Joined(info.op_counts, count),
      Joined(info.unsupported_ops, JsonString), info.weight_bytes,
      Joined(info.functions, SignatureJson), Joined(info.obstacles, obstacle));
}

std::string SignatureText(const ModelInfo& info, std::string_view kind,
                          const Signature& signature) {
  std::string text = signature.name.empty() ? "no signature; likely inputs and outputs:\n"
                                            : absl::StrCat(kind, " ", signature.name, ":\n");
  const auto append = [&](std::string_view role, const TensorInfo& tensor) {
    absl::StrAppendFormat(&text, "  %-6s  %-24s  %s%s\n", role, tensor.name,
                          tensor.dtype == DType::kInvalid ? "?" : DTypeName(tensor.dtype),
                          tensor.shape ? io::ShapeText(*tensor.shape) : ", rank unknown");
  };
  for (const TensorInfo& tensor : signature.inputs) append("input", tensor);
  for (const TensorInfo& tensor : signature.outputs) append("output", tensor);
  const auto obstacle = info.obstacles.find(signature.name);
  if (obstacle == info.obstacles.end()) return text + "  runs\n\n";
  return absl::StrCat(text, "  does not run: ", obstacle->second, "\n\n");
}

std::string InfoText(const ModelInfo& info) {
  std::string text;
  for (const Signature& signature : info.signatures) {
    const bool empty =
        signature.name.empty() && signature.inputs.empty() && !info.functions.empty();
    if (!empty) text += SignatureText(info, "signature", signature);
  }
  // Keras saves a few for every layer.
  constexpr size_t kMaxFunctions = 6;
  const size_t shown = std::min(info.functions.size(), kMaxFunctions);
  for (size_t i = 0; i < shown; ++i) text += SignatureText(info, "function", info.functions[i]);
  if (shown < info.functions.size())
    absl::StrAppend(&text, "and ", info.functions.size() - shown,
                    " more functions, which --json lists\n\n");
  std::vector<std::pair<std::string, int>> ops(info.op_counts.begin(), info.op_counts.end());
  std::ranges::stable_sort(ops, std::greater(), &std::pair<std::string, int>::second);
  text += "ops:\n";
  for (const auto& [op, count] : ops) absl::StrAppendFormat(&text, "  %6d  %s\n", count, op);
  absl::StrAppendFormat(&text,
                        "\nweights: %d bytes (%.1f MB)\nunsupported ops: ", info.weight_bytes,
                        static_cast<double>(info.weight_bytes) / (1 << 20));
  if (info.unsupported_ops.empty()) return text + "none";
  return text + absl::StrJoin(info.unsupported_ops, ", ") + " (harmless unless a run needs them)";
}

void Print(ModelInfo info, const Flags& flags) {
  const auto is_other = [&](const Signature& each) { return each.name != flags.signature; };
  if (!flags.signature.empty()) {
    std::erase_if(info.signatures, is_other);
    std::erase_if(info.functions, is_other);
  }
  std::cout << (flags.json ? InfoJson(info) : Printable(InfoText(info))) << '\n';
}

}  // namespace

void Inspect(const Flags& flags) {
  if (flags.plan) {
    Job job(flags, LoadSession(flags));
    job.InventFeeds();
    const PlanFormat format = flags.graphviz ? PlanFormat::kGraphviz : PlanFormat::kText;
    std::cout << Printable(job.Prepare().Explain(job.inputs(), format));
    return;
  }
  try {
    Print(LoadSession(flags).Inspect(), flags);
  } catch (const Error& error) {
    // If it is the graph itself that is wrong, this throws the same.
    ModelInfo info = Session::InspectFile(
        flags.model,
        {.runtime = Runtime(flags.runtime), .tags = flags.tags, .signature = flags.signature});
    for (const auto* list : {&info.signatures, &info.functions}) {
      for (const Signature& signature : *list) info.obstacles.emplace(signature.name, error.what());
    }
    Print(std::move(info), flags);
    throw;
  }
}

}  // namespace runnel::cli

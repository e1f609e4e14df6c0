#include "runtime/lower/add_ons.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace runnel::internal {
namespace {

struct AddOn {
  std::string_view name;
  std::string_view prefixes;  // Of its ops' names.
};

constexpr AddOn kAddOns[] = {
    {"Horovod", "Horovod"},
    {"Python code that the model calls", "PyFunc EagerPyFunc"},
    {"ScaNN", "Scann>"},
    {"TensorFlow Addons", "Addons>"},
    {"TensorFlow Decision Forests", "SimpleML"},
    {"TensorFlow I/O", "IO>"},
    {"TensorFlow Quantum", "Tfq"},
    {"TensorFlow Recommenders Addons", "TFRA>"},
    {"TensorFlow Text",
     "TFText> TfText CaseFoldUTF8 ConstrainedSequence FastBert FastWordpiece FindSourceOffsets "
     "MaxSpanningTree NormalizeUTF8 RegexSplit RougeL SentenceFragments Sentencepiece "
     "TFSentencepiece "
     "SplitMergeTokenize TokenizerFromLogits UnicodeScriptTokenize WhitespaceTokenize "
     "WordpieceTokenize"},
};

}  // namespace

std::string AdviceOnAddOns(const std::set<std::string_view>& ops) {
  std::string advice;
  for (const auto& [name, list] : kAddOns) {
    const std::vector<std::string_view> prefixes = absl::StrSplit(list, ' ');
    std::vector<std::string_view> own;
    for (const std::string_view op : ops) {
      if (std::ranges::any_of(prefixes,
                              [&](std::string_view prefix) { return op.starts_with(prefix); }))
        own.push_back(op);
    }
    if (own.empty()) continue;
    absl::StrAppend(&advice, "; ", absl::StrJoin(own, ", "), own.size() == 1 ? " is" : " are",
                    " from ", name);
  }
  if (advice.empty()) return advice;
  return advice +
         ", not from TensorFlow itself; feed the results, or supply a custom op "
         "(SessionOptions::custom_ops)";
}

}  // namespace runnel::internal

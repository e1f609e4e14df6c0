#include "bindings/c/op_declaration.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "runtime/lower/scope.h"
#include "runtime/lower/structure.h"

namespace runnel::capi {
namespace {

using Kind = internal::Attr::Kind;
using Entry = std::pair<std::string_view, std::string_view>;

// The "name: type" entries that follow `mark` in an op's row, up to any semicolon. See
// kernels/signature.h.
std::vector<Entry> EntriesAfter(const internal::Op& op, std::string_view mark) {
  const Entry halves = absl::StrSplit(op.signature, absl::MaxSplits(mark, 1));
  std::vector<Entry> entries;
  for (const std::string_view text :
       absl::StrSplit(halves.second.substr(0, halves.second.find(';')), ',')) {
    entries.push_back(absl::StrSplit(absl::StripAsciiWhitespace(text), absl::MaxSplits(": ", 1)));
  }
  return entries;
}

}  // namespace

int OutputLength(const TF_Operation& oper, std::string_view name) {
  const int all = static_cast<int>(oper.output_types.size());
  // Calls and control flow have one list of outputs, if any.
  if (internal::StructureOf(oper.def.op()).role != internal::NodeRole::kNone && name == "output")
    return oper.def.op().ends_with("Merge") ? 1 : all;
  const internal::Op* op = internal::FindModelOp({}, oper.def.op());
  if (op == nullptr || !op->parsed.ok())
    Throw(Invalid("op ", oper.def.op(), " has no list of outputs called \"", name, "\""));
  const auto start = [&](std::string_view output) {
    return Unwrap(op->parsed->OutputIndex(oper.attrs, output, 0));
  };
  const int first = start(name);
  const std::vector<Entry> outputs = EntriesAfter(*op, "->");
  const auto next = std::ranges::find(outputs, name, &Entry::first) + 1;
  return (next != outputs.end() ? start(next->first) : all) - first;
}

Kind ListKind(const TF_Operation& oper, std::string_view name) {
  constexpr std::pair<std::string_view, Kind> kKinds[] = {
      {"list(i)", Kind::kInt},       {"list(f)", Kind::kFloat},   {"list(s)", Kind::kString},
      {"list(shape)", Kind::kShape}, {"list(type)", Kind::kType}, {"list(func)", Kind::kFunction}};
  if (const internal::Op* op = internal::FindModelOp({}, oper.def.op())) {
    for (const auto& [attribute, type] : EntriesAfter(*op, ";")) {
      for (const auto& [spelling, kind] : kKinds) {
        if (attribute == name && type.starts_with(spelling)) return kind;
      }
    }
  }
  // Calls, control flow and the ops that Runnel lacks follow TensorFlow's habits of naming.
  if (name.starts_with('T') || name.ends_with("types")) return Kind::kType;
  return name.ends_with("shapes") ? Kind::kShape : Kind::kNone;
}

}  // namespace runnel::capi

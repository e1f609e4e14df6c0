// Regular expressions, in RE2's syntax. Matching takes time linear in the text.

#include <re2/re2.h>

#include <memory>

#include "kernels/text/each_string.h"

namespace runnel::internal {
namespace {

absl::StatusOr<std::shared_ptr<const RE2>> Compile(std::string_view pattern) {
  auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) return Invalid("the pattern \"", pattern, "\" is invalid: ", regex->error());
  return regex;
}

// The scalar input `i` if the op has it, and else the attribute of the same name.
absl::StatusOr<std::string> Argument(OpBuilder& op, int i, std::string_view name) {
  if (op.input_count() == 1) return op.String(name);
  RETURN_IF_ERROR(op.ExpectRank(i, name, 0));
  ASSIGN_OR_RETURN(const Value value, op.ValueOf(i));
  return *value.data<std::string>();
}

absl::StatusOr<Kernel> Replace(OpBuilder& op) {
  ASSIGN_OR_RETURN(const std::string pattern, Argument(op, 1, "pattern"));
  ASSIGN_OR_RETURN(const std::string rewrite, Argument(op, 2, "rewrite"));
  ASSIGN_OR_RETURN(const auto regex, Compile(pattern));
  return EachString(op, [regex, rewrite, all = op.Bool("replace_global")](std::string text) {
    if (all) {
      RE2::GlobalReplace(&text, *regex, rewrite);
    } else {
      RE2::Replace(&text, *regex, rewrite);
    }
    return text;
  });
}

absl::StatusOr<Kernel> FullMatch(OpBuilder& op) {
  ASSIGN_OR_RETURN(const std::string pattern, Argument(op, 1, "pattern"));
  ASSIGN_OR_RETURN(const auto regex, Compile(pattern));
  return EachString(op, [regex](std::string_view text) { return RE2::FullMatch(text, *regex); });
}

constexpr OpDef kOps[] = {
    {"StaticRegexReplace",
     "input: string -> output: string; pattern: s, rewrite: s, replace_global: b = true", Replace},
    {"RegexReplace",
     "input: string, pattern: string, rewrite: string -> output: string; replace_global: b = true",
     Replace},
    {"StaticRegexFullMatch", "input: string -> output: bool; pattern: s", FullMatch},
    {"RegexFullMatch", "input: string, pattern: string -> output: bool", FullMatch},
};

}  // namespace

OpTable RegexOps() { return kOps; }

}  // namespace runnel::internal

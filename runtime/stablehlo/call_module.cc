// An XlaCallModule node becomes a call of a function of the ops that Runnel has.

#include "runtime/import/call_module.h"

#include <algorithm>
#include <stdexcept>

#include "absl/crc/crc32c.h"
#include "runtime/stablehlo/translation.h"

namespace runnel::internal {
namespace {

using stablehlo::Operand;
using stablehlo::Operands;
using stablehlo::Refs;
using stablehlo::Refuse;
using stablehlo::Writer;

void CountOps(const mlir::Region& region, std::map<std::string, int>& counts) {
  for (const mlir::Operation& op : region.operations) {
    ++counts[mlir::NameOf(op)];
    for (const mlir::Region& inner : op.regions) CountOps(inner, counts);
  }
}

std::vector<std::string> StringsOf(const ModelNode& node, std::string_view name) {
  const Attr* const attr = node.attrs.Find(name);
  return attr != nullptr ? attr->strings : std::vector<std::string>();
}

Attr Translate(const ModelNode& node, Writer::Library& library) {
  const std::vector<std::string> bytes = StringsOf(node, "module");
  if (bytes.size() != 1) Refuse("the node holds none");
  if (!StringsOf(node, "dim_args_spec").empty())
    Refuse("it has a dim_args_spec, as JAX wrote before 2023");
  const mlir::Module module = mlir::Module::Read(bytes[0]);
  const mlir::Region& contents = module.top.operations.at(0).regions.at(0);
  CountOps(contents, library.model.module_ops);
  stablehlo::Source source{module};
  for (const mlir::Operation& op : contents.operations) {
    const auto name = mlir::NameOf(op) == "stablehlo.func"
                          ? mlir::FindAttribute(module, op, "sym_name")
                          : std::nullopt;
    if (name) source.functions[name->String()] = &op.regions.at(0);
  }
  if (!source.functions.contains("main")) Refuse("it has no function main");
  const mlir::Region& main = *source.functions["main"];

  // The C API joins graphs, so a name has to be this module's alone.
  library.prefix =
      absl::StrCat("_stablehlo_", absl::Hex(static_cast<uint32_t>(absl::ComputeCrc32c(bytes[0]))),
                   "_", bytes[0].size(), "_");
  library.functions = 0;
  Writer w(library);
  Operands arguments;
  // A module for several platforms is first told which one it is on.
  const std::vector<std::string> platforms = StringsOf(node, "platforms");
  for (const uint64_t argument : main.arguments) {
    const mlir::Type type = mlir::TypeOfValue(module, argument);
    if (platforms.size() > 1 && arguments.empty()) {
      const auto index = std::ranges::find(platforms, "CPU") - platforms.begin();
      arguments.push_back(
          w.Whole(w.Number(type.dtype, static_cast<double>(index % std::ssize(platforms))), type));
    } else {
      arguments.push_back(w.Checked(w.Argument(), type));
    }
  }
  Refs results;
  for (const Operand& result : stablehlo::Translate(source, w, main, arguments))
    results.push_back(w.Full(result));
  return w.Finish(std::move(results));
}

absl::StatusOr<Attr> TryToTranslate(const ModelNode& node, Writer::Library& library) try {
  return Translate(node, library);
} catch (const std::invalid_argument& refusal) {
  return Invalid(refusal.what());
} catch (const std::out_of_range&) {
  return Invalid("it is damaged: an index is out of range");
}

}  // namespace

void TranslateCallModules(std::span<ModelNode* const> nodes, Model& model) {
  Writer::Library library{.model = model};
  for (ModelNode* const node : nodes) {
    absl::StatusOr<Attr> function = TryToTranslate(*node, library);
    if (!function.ok()) {
      function =
          Attr(absl::StrCat("its StableHLO module cannot be read: ", function.status().message()));
      function->kind = Attr::Kind::kBroken;
    }
    node->attrs.Set("f", *std::move(function));
  }
}

}  // namespace runnel::internal

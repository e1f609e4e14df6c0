#include "runtime/stablehlo/translation.h"

#include <algorithm>
#include <set>

#include "absl/strings/strip.h"
#include "core/limits.h"

namespace runnel::internal::stablehlo {
namespace {

const Rule* FindRule(std::string_view name) {
  static const auto* const rules = [] {
    auto* all = new absl::flat_hash_map<std::string_view, const Rule*>;
    for (const std::span<const Rule> table : {ControlRules(), ElementwiseRules(), IndexingRules(),
                                              MovementRules(), ProductRules(), ReductionRules()}) {
      for (const Rule& rule : table) all->emplace(rule.op, &rule);
    }
    return all;
  }();
  const auto found = rules->find(absl::StripPrefix(name, "stablehlo."));
  return found != rules->end() ? found->second : nullptr;
}

Operands Apply(Step& step) {
  if (step.name == "stablehlo.custom_call")
    absl::StrAppend(&step.name, "@", step.attr("call_target_name").String());
  const Rule* const rule = FindRule(step.name);
  Operands results = rule != nullptr ? rule->apply(step) : step.Lacks();
  if (results.size() != step.op.results.size())
    Refuse(step.name, " has the wrong number of results");
  for (const Operand& result : results) {
    if (result.rank() > kMaxRank) Refuse(step.name, " gives too high a rank");
  }
  return results;
}

void AddCaptured(Writer& w, const mlir::Region& region, uint64_t first_inside,
                 std::set<uint64_t>& values) {
  for (const mlir::Operation& op : region.operations) {
    w.Spend();
    for (const uint64_t operand : op.operands) {
      if (operand < first_inside) values.insert(operand);
    }
    for (const mlir::Region& inner : op.regions) AddCaptured(w, inner, first_inside, values);
  }
}

}  // namespace

Operands Translate(Source& source, Writer& w, const mlir::Region& region, const Operands& arguments,
                   Bindings bindings) {
  if (++source.depth > kMaxNesting) Refuse("its calls nest deeper than the limit of ", kMaxNesting);
  if (arguments.size() != region.arguments.size())
    Refuse("a function takes ", region.arguments.size(), " arguments but is given ",
           arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) bindings[region.arguments[i]] = arguments[i];
  for (const mlir::Operation& op : region.operations) {
    Step step{source, w, op, mlir::NameOf(op), {}, bindings};
    w.Spend();
    for (size_t i = 0; i < op.results.size(); ++i) w.Spend();
    for (const uint64_t operand : op.operands) {
      w.Spend();
      step.operands.push_back(bindings.at(operand));
    }
    if (step.name == "stablehlo.return") {
      --source.depth;
      return std::move(step.operands);
    }
    Operands results = Apply(step);
    for (size_t i = 0; i < results.size(); ++i) bindings[op.results[i]] = std::move(results[i]);
  }
  Refuse("a function does not return");
}

mlir::Attribute Step::attr(std::string_view attribute) const {
  const std::optional<mlir::Attribute> found = mlir::FindAttribute(source.module, op, attribute);
  if (!found) Refuse(name, " lacks its attribute ", attribute);
  return *found;
}

Ints Step::ints(std::string_view attribute) const {
  const std::optional<mlir::Attribute> found = mlir::FindAttribute(source.module, op, attribute);
  Ints numbers = found ? found->Ints() : Ints();
  if (!std::ranges::all_of(numbers, [](int64_t number) { return std::in_range<int32_t>(number); }))
    Refuse("the attribute ", attribute, " of ", name, " does not fit 32 bits");
  return numbers;
}

int64_t Step::axis(std::string_view attribute, int64_t rank) const {
  const int64_t axis = attr(attribute).Int();
  if (axis < -rank || axis >= rank) Refuse(name, " has no axis ", axis);
  return (axis + rank) % rank;
}

const mlir::Region& Step::function(std::string_view symbol) const {
  if (!source.functions.contains(symbol)) Refuse("it has no function ", symbol);
  return *source.functions.at(symbol);
}

Operands Step::Lacks(std::string_view form) const {
  Refs inputs;
  for (const Operand& operand : operands) inputs.push_back(operand.tensor);
  const Ref node = w.Op(absl::StrCat(name, form.empty() ? "" : " with ", form), std::move(inputs));
  Operands results;
  for (size_t i = 0; i < op.results.size(); ++i)
    results.push_back(w.Whole(Writer::Output(node, i), type(i)));
  return results;
}

Closure::Closure(const Step& step, std::span<const mlir::Region> regions) : step_(step) {
  std::set<uint64_t> values;
  for (const mlir::Region& region : regions)
    AddCaptured(step.w, region, region.first_value, values);
  values_.assign(values.begin(), values.end());
  for (const uint64_t value : values_) {
    const Operand& operand = step.bindings.at(value);
    if (!operand.splat || operand.rank() > 0) passed_.push_back(step.w.Full(operand));
  }
}

Bindings Closure::Bind(Writer& inner, Refs& arguments) const {
  Bindings bindings;
  for (const uint64_t value : values_) {
    const Operand& outer = step_.bindings.at(value);
    if (!outer.splat || outer.rank() > 0) {
      bindings[value] = inner.Whole(arguments.emplace_back(inner.Argument()),
                                    mlir::TypeOfValue(step_.source.module, value));
      continue;
    }
    Operand& constant = bindings[value] =
        Writer::Whole(inner.Number(outer.dtype, *outer.splat), outer.dtype, {});
    constant.splat = outer.splat;
    if (std::ranges::all_of(outer.elements, &Count::known)) constant.elements = outer.elements;
  }
  return bindings;
}

Refs WriteLoop(const Step& step, const Refs& state, LoopPart condition, LoopPart body) {
  const Closure closure(step, step.op.regions);
  const auto write = [&](LoopPart part, bool passes_on) {
    Writer inner(step.w.library());
    Refs own;
    Refs captured;
    for (size_t i = 0; i < state.size(); ++i) own.push_back(inner.Argument());
    const Refs results = part(inner, own, closure.Bind(inner, captured));
    return inner.Finish(passes_on ? results + captured : results);
  };
  const Attrs attrs = {{"cond", write(condition, false)}, {"body", write(body, true)}};
  const Ref loop = step.w.Op("While", state + closure.passed(), attrs);
  Refs results;
  for (size_t i = 0; i < state.size(); ++i) results.push_back(Writer::Output(loop, i));
  return results;
}

// The tensors pass for scalars, and TensorFlow's ops broadcast the real ones.
Refs ApplyElementwise(Source& source, Writer& w, const mlir::Region& region, const Refs& tensors,
                      const Bindings& bindings) {
  Operands arguments;
  for (size_t i = 0; i < tensors.size(); ++i)
    arguments.push_back(Writer::Whole(
        tensors[i], mlir::TypeOfValue(source.module, region.arguments.at(i)).dtype, {}));
  Refs results;
  for (const Operand& result : Translate(source, w, region, arguments, bindings))
    results.push_back(result.tensor);
  return results;
}

std::string SoleOpOf(const mlir::Region& region) {
  if (region.operations.size() != 2 || region.arguments.size() != 2) return "";
  const mlir::Operation& op = region.operations[0];
  return op.operands == region.arguments && region.operations[1].operands == op.results
             ? mlir::NameOf(op)
             : "";
}

}  // namespace runnel::internal::stablehlo

// Calls, loops, conditionals and assertions.

#include "runtime/stablehlo/translation.h"

namespace runnel::internal::stablehlo {
namespace {

Refs AllFull(Writer& w, const Operands& operands) {
  Refs tensors;
  for (const Operand& operand : operands) tensors.push_back(w.Full(operand));
  return tensors;
}

Operands Results(const Step& s, const Refs& tensors) {
  Operands results;
  for (size_t i = 0; i < tensors.size(); ++i) results.push_back(s.w.Whole(tensors[i], s.type(i)));
  return results;
}

// It is inlined, so that its arguments need not be broadcast.
Operands Call(const Step& s) {
  return Translate(s.source, s.w, s.function(s.attr("callee").String()), s.operands);
}

// Of equals, both take the one that comes first.
Operands TopK(const Step& s) {
  const Count k =
      s.operands.size() > 1 ? s.w.ElementsOf(s[1]).at(0) : s.type().sizes.at(s[0].rank() - 1);
  const Ref top = s.w.Op("TopKV2", {s.w.Full(s[0]), s.w.Scalar(k)});
  return Results(s, {top, Writer::Output(top, 1)});
}

Operands Erf(const Step& s) { return s.Gives(s.w.Op("Erf", {s.w.Full(s[0])})); }

// Its decomposition defines it, but some have an op of their own.
Operands Composite(const Step& s) {
  const std::string_view name = s.attr("name").String();
  if (name == "chlo.top_k") return TopK(s);
  if (name == "chlo.erf") return Erf(s);
  return Translate(s.source, s.w, s.function(s.attr("decomposition").String()), s.operands);
}

Operands While(const Step& s) {
  const auto part = [&](size_t index) {
    return [&s, index](Writer& inner, const Refs& state, const Bindings& bindings) {
      Operands arguments;
      for (size_t i = 0; i < state.size(); ++i)
        arguments.push_back(inner.Whole(state[i], s.type(i)));
      return AllFull(inner,
                     Translate(s.source, inner, s.op.regions.at(index), arguments, bindings));
    };
  };
  return Results(s, WriteLoop(s, AllFull(s.w, s.operands), part(0), part(1)));
}

// An `if` has its true branch first.
Operands Case(const Step& s) {
  const Closure closure(s, s.op.regions);
  Attr branches(std::vector<std::string>{});
  branches.kind = Attr::Kind::kFunction;
  for (const mlir::Region& region : s.op.regions) {
    Writer inner(s.w.library());
    Refs unused;
    const Operands results = Translate(s.source, inner, region, {}, closure.Bind(inner, unused));
    branches.strings.push_back(inner.Finish(AllFull(inner, results)).strings[0]);
  }
  Ref index = s.w.Full(s[0]);
  if (s[0].dtype == DType::kBool) index = s.w.Cast(s.w.Op("LogicalNot", {index}), DType::kInt32);
  const Ref node = s.w.Op("Case", Refs{index} + closure.passed(), {{"branches", branches}});
  Refs outputs;
  for (size_t i = 0; i < s.op.results.size(); ++i) outputs.push_back(Writer::Output(node, i));
  return Results(s, outputs);
}

// The message has "{0}" and so on for the operands after the first, which follow it.
Operands ShapeAssertion(const Step& s) {
  Refs inputs = AllFull(s.w, s.operands);
  const std::string message(s.attr("error_message").String());
  inputs.insert(inputs.begin() + std::min<size_t>(1, inputs.size()),
                s.w.Const(Value::Of<std::string>({}, {{message}})));
  s.w.Op("Assert", std::move(inputs));
  return {};
}

Operands Same(const Step& s) { return s.operands; }

constexpr Rule kRules[] = {
    {"builtin.unrealized_conversion_cast", Same},
    {"call", Call},
    {"case", Case},
    {"composite", Composite},
    {"custom_call@Sharding", Same},
    {"custom_call@mhlo.erf", Erf},
    {"custom_call@mhlo.topk", TopK},
    {"custom_call@shape_assertion", ShapeAssertion},
    {"custom_call@stablehlo.dynamic_top_k", TopK},
    {"if", Case},
    {"optimization_barrier", Same},
    {"sdy.sharding_constraint", Same},
    {"while", While},
};

}  // namespace

std::span<const Rule> ControlRules() { return kRules; }

}  // namespace runnel::internal::stablehlo
